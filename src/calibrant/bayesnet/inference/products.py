"""Turn an elimination order into a tree of pairwise products.

Factors are numbered: first the given ones, then the constant 1, then one for each product. A variable
is summed out by the product that takes in its last two factors.
"""

import numpy as np

from calibrant.bayesnet.inference.ordering import MAX_NEIGHBOURS
from calibrant.core.jit import compiled

# Columns of the table of factors. A product's larger operand is LARGE; its variables start at SCOPE.
START, SIZE, LARGE, SMALL, RELEVANT, WIDTH, SCOPE = range(7)
_COLUMNS = SCOPE + MAX_NEIGHBOURS + 2


@compiled()
def plan_products(scopes: np.ndarray, cards: np.ndarray, order: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The table of factors. The last is the result, over the `kept` variables in their given order."""
    unit, last = len(scopes), len(order)
    factors = np.zeros((2 * unit + last + 2, _COLUMNS + len(kept)), np.int64)
    rank = np.zeros(len(cards), np.int64)
    uses = np.zeros(len(cards), np.int64)
    marked = np.zeros(len(cards), np.int64)
    for position in range(last):
        rank[order[position]] = position
    for position in range(len(kept)):
        rank[kept[position]] = last + position
        uses[kept[position]] = 1

    # Each factor waits in the bucket of its first variable to go; buckets are linked lists ending in 0.
    bucket = np.zeros(last + 1, np.int64)
    behind = np.zeros(len(factors), np.int64)

    def enter(factor: int) -> None:
        """Give a factor its place in the workspace and put it in its bucket."""
        size, first = 1, len(bucket) - 1
        for column in range(SCOPE, SCOPE + factors[factor, WIDTH]):
            size *= cards[factors[factor, column]]
            if rank[factors[factor, column]] < first:
                first = rank[factors[factor, column]]
        factors[factor, SIZE] = size
        if factor:
            factors[factor, START] = factors[factor - 1, START] + factors[factor - 1, SIZE]
        behind[factor], bucket[first] = bucket[first], factor + 1

    def take_best(position: int, marked_size: int) -> int:
        """Take from a bucket the factor whose product with the marked variables is smallest."""
        best, before_best, least = -1, -1, np.inf
        previous, factor = -1, bucket[position] - 1
        for _ in range(64):  # looking further would make a bucket of thousands quadratic
            size = float(marked_size)
            for column in range(SCOPE, SCOPE + factors[factor, WIDTH]):
                if not marked[factors[factor, column]]:
                    size *= cards[factors[factor, column]]
            if size < least:
                best, before_best, least = factor, previous, size
            previous, factor = factor, behind[factor] - 1
            if factor < 0:
                break
        if before_best < 0:
            bucket[position] = behind[best]
        else:
            behind[before_best] = behind[best]
        return best

    def multiply(product: int, one: int, other: int) -> None:
        """Record a product over the variables that are still needed, sorted by when they go."""
        if factors[one, SIZE] < factors[other, SIZE]:
            one, other = other, one
        factors[product, LARGE], factors[product, SMALL] = one, other
        for operand in (one, other):
            for column in range(SCOPE, SCOPE + factors[operand, WIDTH]):
                uses[factors[operand, column]] -= 1
                marked[factors[operand, column]] = 1
        for operand in (one, other):
            for column in range(SCOPE, SCOPE + factors[operand, WIDTH]):
                variable = factors[operand, column]
                if marked[variable] and uses[variable]:
                    uses[variable] += 1
                    place = SCOPE + factors[product, WIDTH]
                    while place > SCOPE and rank[factors[product, place - 1]] > rank[variable]:
                        factors[product, place] = factors[product, place - 1]
                        place -= 1
                    factors[product, place] = variable
                    factors[product, WIDTH] += 1
                marked[variable] = 0

    for factor in range(unit + 1):
        for column in range(scopes.shape[1] if factor < unit else 0):
            variable = scopes[factor, column]
            if variable >= 0:
                factors[factor, SCOPE + factors[factor, WIDTH]] = variable
                factors[factor, WIDTH] += 1
                uses[variable] += 1
        enter(factor)

    count = unit + 1
    for position in range(last + 1):
        while bucket[position] and (position < last or behind[bucket[position] - 1]):
            one = take_best(position, factors[unit, SIZE])
            other = unit
            if bucket[position]:
                for column in range(SCOPE, SCOPE + factors[one, WIDTH]):
                    marked[factors[one, column]] = 1
                other = take_best(position, factors[one, SIZE])
            multiply(count, one, other)
            enter(count)
            count += 1

    # A factor matters to the kept variables unless it is summed to a constant on its way to the result.
    factors[count - 1, RELEVANT] = 1
    for product in range(count - 1, unit, -1):
        for column in range(LARGE, SMALL + 1):
            operand = factors[product, column]
            factors[operand, RELEVANT] = factors[product, RELEVANT] if factors[operand, WIDTH] else 0
    return factors[:count]
