"""Numbers and lists as a person would write them."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence

_TIME_UNITS = (("year", 365.25), ("day", 1.0), ("hour", 1 / 24), ("minute", 1 / 1440), ("second", 1 / 86_400))


def percent(share: float, digits: int = 1) -> str:
    """A share as a percentage that never rounds to 0% or 100% unless it is."""
    if not math.isfinite(share):
        return "n/a"
    while digits < 4 and 0 < share < 1 and round(100 * share, digits) in (0, 100):
        digits += 1
    if 0 < share < 1 and (rounded := round(100 * share, digits)) in (0, 100):
        return "over 99.9999%" if rounded else "under 0.0001%"
    return f"{100 * share:.{digits}f}%"


def span(low: float, high: float, show: Callable[[float], str] = percent) -> str:
    """Two confidence limits."""
    return f"{show(low)} to {show(high)}"


def chance(probability: float) -> str:
    """A probability as a percentage that shows two digits of a small risk, or of its absence: 0.012%."""
    risk = min(probability, 1 - probability)
    return percent(probability, min(max(1, -1 - math.floor(math.log10(risk))), 4) if risk > 0 else 0)


def nominal(level: float) -> str:
    """A stated level, with no needless decimals: 95%, 99.5%."""
    return f"{100 * level:.6g}%"


def amount(value: float) -> str:
    """A measured quantity to three significant digits, or whole if it is large."""
    if not math.isfinite(value):
        return "n/a" if math.isnan(value) else "infinite"
    if 999.5 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:#.3g}".rstrip(".") if value else "0"


def times(ratio: float) -> str:
    """A ratio, such as "1.6 times"."""
    if ratio < 1.2:
        return f"{ratio:.2f} times"
    return f"{ratio:.1f} times" if ratio < 10 else f"{ratio:,.0f} times"


def p_value(p: float) -> str:
    """A p-value with its sign of equality."""
    return "p<0.0001" if p < 1e-4 else f"p={p:.2g}"


def counted(count: int, noun: str) -> str:
    """Such as "1 model" or "6,651 models"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(length: float, dated: bool) -> str:
    """A stretch of time, such as "90 days". Dates are counted in days, and other times in their own units."""
    if not dated:
        shown = amount(length) if length >= 1000 else f"{length:.4g}"
        return f"{shown} unit{'' if length == 1 else 's'} of time"
    unit, days = next(
        ((unit, days) for unit, days in _TIME_UNITS if length >= 2 * days or (days <= 1 and length >= days)),
        _TIME_UNITS[-1],
    )
    return counted(max(round(length / days), 1), unit)


def row_count(count: int) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return counted(count, "row")


def quoted(text: object, width: int = 40) -> str:
    """A cell or a line, short enough for a message."""
    text = str(text)
    return repr(text if len(text) <= width else text[: width - 3] + "...")


def column_name(name: str) -> str:
    """A column's name in a sentence; a table without a header has only numbers."""
    return f"column {name}" if name.isdigit() else name


def listing(names: Sequence[str], most: int = 5, joint: str = "and") -> str:
    """Such as "a, b and c", cut short after `most` names."""
    names = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return f" {joint} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def quoted_listing(values: Iterable[object], most: int = 5) -> str:
    """Such as "'a', 'b' and 'c'"."""
    return listing([quoted(value) for value in values], most)


def fraction(value: float) -> str:
    """A probability as a decimal: four significant digits, and more where they would round to 1."""
    return f"{value:.9g}" if 0.9995 < value < 1 - 1e-12 else f"{value:.4g}"


def log_fraction(logarithm: float) -> str:
    """`fraction` from a natural logarithm, even for a probability too small for a float."""
    exponent, mantissa = divmod(logarithm / math.log(10), 1)
    return fraction(math.exp(logarithm)) if abs(exponent) < 300 else f"{10**mantissa:.4g}e{exponent:.0f}"


def signed(change: float) -> str:
    """A change, with its sign, to three significant digits."""
    return f"{change:+.3g}"


def unused_label(label: str, taken: Collection[str]) -> str:
    """The label, with a number after it if it is taken."""
    numbered = (f"{label} {number}" for number in range(2, len(taken) + 2))
    return next(choice for choice in (label, *numbered) if choice not in taken)
