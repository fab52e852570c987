"""Demands as text, turned into conditions on one or two probabilities."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from calibrant.bayesnet import notation
from calibrant.bayesnet.evidence import Evidence, read_evidence
from calibrant.bayesnet.inference.engine import Query
from calibrant.bayesnet.layout import Layout
from calibrant.bayesnet.limits import MAX_ENTRIES
from calibrant.bayesnet.model import USUAL_ROUNDING, Model
from calibrant.bayesnet.notation import Expression, assignment, membership, probability_text
from calibrant.core.errors import InputError, LimitError

TOLERANCE = 1e-6
_MOST_STATED = 1000
# A tie must not pass for "more than", so > and < keep a margin: this share of what is compared with (or of
# its distance from certainty), and always far more than the tolerance.
_MARGIN_SHARE, _LEAST_MARGIN = 0.01, 10 * TOLERANCE

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?%?"
_RELATION = r"<=|>=|=|<|>"
_TURNED = str.maketrans("<>", "><")
_SETTING = rf"(priority|weight|margin)\s*[=:]?\s*({_NUMBER})"
_SETTINGS = re.compile(rf"\[\s*{_SETTING}(?:\s*,\s*{_SETTING})*\s*\]\s*$")
_SIGNS = str.maketrans({"≥": ">=", "≤": "<=", "−": "-", "×": "*"})
# What remains of a demand without its spaces when each P(...) is replaced by the letter P.
_BOUNDED = re.compile(rf"(?:({_NUMBER})({_RELATION}))?P(?:([-/])P)?(?:({_RELATION})({_NUMBER}))?")
_COMPARED = re.compile(rf"P({_RELATION})(?:({_NUMBER})\*?)?P")
_DISTRIBUTION = re.compile(r"\s*==?\s*[(\[{]?(.*?)[)\]}]?", re.DOTALL)
_EXAMPLES = (
    "P(A=a | C=c) >= 0.9, P(A | C=c) = (0.4, 0.6), P(A=a | C=c) - P(A=a) >= 0.1 or P(A=a | C=c) / P(A=a) <= 2"
)

Kind = Literal["probability", "difference", "ratio"]
_KIND_OF_SIGN: dict[str | None, Kind] = {None: "probability", "-": "difference", "/": "ratio"}


@dataclass(frozen=True, eq=False)
class Probability:
    """P(event | evidence), where `event` has a 1 for each of the targets' joint states that belongs to it."""

    text: str
    targets: tuple[int, ...]
    event: np.ndarray
    evidence: Evidence
    given: str


@dataclass(frozen=True, eq=False)
class Condition:
    """One comparison with a number. A range or a whole distribution makes several for one `demand`.

    `wanted` includes the `margin` of a strict comparison. A condition with a `weight` is soft: it is traded
    against the size of the change. In a conflict, a lower `priority` gives way.
    """

    demand: str
    kind: Kind
    terms: tuple[Probability, ...]
    relation: str
    wanted: float
    margin: float = 0.0
    priority: float = 0.0
    weight: float | None = None

    @property
    def quantity(self) -> str:
        return (" / " if self.kind == "ratio" else " - ").join(term.text for term in self.terms)

    @property
    def tolerance(self) -> float:
        """How near counts as met: nearer for a rare event, in proportion for a large ratio."""
        if self.kind == "probability" and self.wanted > 1e-12:
            return min(TOLERANCE, 1e-3 * self.wanted)
        return TOLERANCE * max(1.0, self.wanted)

    def value(self, probabilities: list[np.ndarray]) -> np.ndarray:
        """The quantity, from the probabilities of its terms."""
        if self.kind == "probability":
            return probabilities[0]
        with np.errstate(divide="ignore", invalid="ignore"):
            return (np.divide if self.kind == "ratio" else np.subtract)(*probabilities)

    def shortfall(self, value: np.ndarray | float) -> np.ndarray:
        """How far a value is from meeting the condition."""
        gap = np.subtract(value, self.wanted)
        return np.abs(gap) if self.relation == "=" else np.maximum(gap if self.relation == "<=" else -gap, 0)


def parse_demands(network: Model, demands: str | Iterable[str]) -> list[Condition]:
    """The conditions of all demands, in order."""
    texts = notation.as_names(demands)
    if not texts or not all(isinstance(text, str) for text in texts):
        raise InputError(f"Give one or more demands as text, such as {_EXAMPLES}.")
    conditions: list[Condition] = []
    for text in dict.fromkeys(text.strip() for text in texts):
        try:
            conditions += _with_settings(network, text)
        except InputError as error:
            raise InputError(f"In the demand {text!r}: {error}") from None
        if len(conditions) > _MOST_STATED:
            raise LimitError(f"The demands state more than {_MOST_STATED:,} numbers, the limit. Give fewer.")
    return conditions


def _with_settings(network: Model, demand: str) -> list[Condition]:
    """A demand that may end in settings, such as [priority 2, margin 0.05] or [weight 5]."""
    ending = _SETTINGS.search(demand)
    settings = {name: _number(word) for name, word in re.findall(_SETTING, ending[0] if ending else "")}
    margin, weight = settings.get("margin"), settings.get("weight")
    if weight is not None and (not 0 < weight < math.inf or "priority" in settings):
        raise InputError("A weight must be above zero. It makes the demand soft, so leave out any priority.")
    conditions = _parse(network.layout, demand[: ending.start()].strip() if ending else demand)
    if margin is not None and not (margin >= _LEAST_MARGIN and any(c.relation in "<>" for c in conditions)):
        raise InputError(f"A margin goes with > or <, and must be {_LEAST_MARGIN:g} or more.")
    conditions = [_with_margin(network, condition, margin) for condition in conditions]
    priority = settings.get("priority", 0.0)
    return [replace(condition, demand=demand, priority=priority, weight=weight) for condition in conditions]


def _with_margin(network: Model, condition: Condition, margin: float | None) -> Condition:
    if condition.relation not in ("<", ">"):
        return condition
    if margin is None:
        size, last = condition.wanted, condition.terms[-1]
        if condition.kind == "difference":
            size = Query(network, last.targets, last.evidence).run().posterior @ last.event
        size = size if condition.kind == "ratio" else min(size, 1 - size)
        margin = float(f"{max(_MARGIN_SHARE * size, _LEAST_MARGIN):.0e}")
    wanted = round(condition.wanted + (margin if condition.relation == ">" else -margin), 15)
    _check_range(condition.kind, wanted)
    return replace(condition, relation=f"{condition.relation}=", wanted=wanted, margin=margin)


def _parse(layout: Layout, text: str) -> list[Condition]:
    expressions, skeleton, position = [], "", 0
    while opening := notation.OPENING.search(text, position):
        skeleton += text[position : opening.start()] + "P"
        expression, position = notation.read_expression(text, opening.start())
        expressions.append(expression)
        if None in expression.event.values() and skeleton == "P":
            return _distribution(layout, text, expression, text[position:])
    skeleton = "".join((skeleton + text[position:]).translate(_SIGNS).split()).replace("==", "=")
    terms = tuple(_probability(layout, expression) for expression in expressions)

    kind: Kind
    if match := _COMPARED.fullmatch(skeleton):
        kind = "ratio" if match[2] else "difference"
        limits = [(match[1], _number(match[2] or "0"))]
    elif match := _BOUNDED.fullmatch(skeleton):
        kind = _KIND_OF_SIGN[match[3]]
        limits = [(match[2].translate(_TURNED), _number(match[1]))] if match[1] else []
        limits += [(match[4], _number(match[5]))] if match[4] else []
    if not match or not limits or len(terms) != skeleton.count("P"):
        raise InputError(f"It is not of a known form. Write it like {_EXAMPLES}.")
    for _, wanted in limits:
        _check_range(kind, wanted)
    return [Condition(text, kind, terms, relation, wanted) for relation, wanted in limits]


def _distribution(layout: Layout, text: str, expression: Expression, rest: str) -> list[Condition]:
    name = next(iter(expression.event))
    node = layout.node(name)
    states = layout.states[node]
    match = _DISTRIBUTION.fullmatch(rest)
    listed = match[1] if match and len(expression.event) == 1 else ""
    if "=" in listed or ":" in listed:
        named = notation.parse_evidence(listed.replace(":", "="))
        by_state = {layout.state(node, state): str(share) for state, share in named.items()}
        words = [by_state.get(k, "") for k in range(len(states))]
    else:
        words = listed.replace(",", " ").split()
    if len(words) != len(states) or not all(re.fullmatch(_NUMBER, word) for word in words):
        raise InputError(
            f"Name a state, as in P({assignment(name, states[0])}), or give = and a probability for each of "
            f"{', '.join(states)}."
        )
    wanted = [_number(word) for word in words]
    if min(wanted) < 0 or abs(sum(wanted) - 1) > USUAL_ROUNDING:
        raise InputError(f"The probabilities sum to {sum(wanted):g}. Make them sum to 1, with none negative.")
    terms = [_probability(layout, Expression({name: state}, expression.given)) for state in states]
    return [
        Condition(text, "probability", (term,), "=", share / math.fsum(wanted))
        for term, share in zip(terms, wanted, strict=True)
    ]


def _probability(layout: Layout, expression: Expression) -> Probability:
    event, targets, words = np.ones(1), [], []
    for name, state in expression.event.items():
        node = layout.node(name)
        if state is None:
            example = assignment(name, layout.states[node][0])
            raise InputError(f"Name a state of {name!r}, as in P({example}).")
        states, names = layout.states_in(node, state), layout.states[node]
        if len(event) * len(names) > MAX_ENTRIES:
            raise InputError(f"Its nodes have more than {MAX_ENTRIES:,} joint states. Name fewer nodes.")
        event = np.outer(event, np.bincount(states, minlength=len(names))).ravel()
        targets.append(node)
        words.append(membership(name, [names[k] for k in states], names))
    evidence = read_evidence(layout, expression.given)
    given = evidence.describe(layout)
    return Probability(probability_text(", ".join(words), given), tuple(targets), event, evidence, given)


def _number(word: str) -> float:
    return float(word[:-1]) / 100 if word.endswith("%") else float(word)


def _check_range(kind: Kind, wanted: float) -> None:
    if kind == "probability" and not 0 <= wanted <= 1:
        raise InputError(f"A probability lies between 0 and 1; got {wanted:g}. Write 90% or 0.9.")
    if kind == "difference" and not -1 <= wanted <= 1:
        raise InputError(f"A difference of probabilities lies between -1 and 1; got {wanted:g}.")
    if kind == "ratio" and not 0 < wanted < math.inf:
        raise InputError(f"A ratio must be a finite number above zero; got {wanted:g}.")
