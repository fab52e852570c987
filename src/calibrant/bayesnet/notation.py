"""The notation P(A=a | B=b, C!=c, D in {d, e}), read and written. Odd names go in quotes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from calibrant.core.errors import InputError

_QUOTED = r'"(?:[^"\\]|\\.)*+"' + r"|'(?:[^'\\]|\\.)*+'"
_SIGN = r"!=|≠|=|(?<=[\s\"'])(?:not\s+)?in(?=\s*\{)"
# A bare name may hold one level of brackets, as in Weight(kg).
_NODE = rf"{_QUOTED}|(?:(?!{_SIGN})[^,|()]|\([^()]*+\))++"
_SET = rf"\{{(?:{_QUOTED}|[^{{}}])*+\}}"
_STATE = rf"{_QUOTED}|{_SET}|\[[-+.,eE\d\s]*+\]|(?:[^,|()]|\([^()]*+\))++"
_ITEM = re.compile(
    rf"\s*+(?P<node>{_NODE})\s*+(?:(?P<sign>{_SIGN})\s*+(?P<state>{_STATE}))?\s*+(?P<end>[,|)]|\Z)"
)
_MEMBER = re.compile(rf"\s*+({_QUOTED}|[^,]++)")
_NEEDS_QUOTES = re.compile(r"""[,|()\[\]{}≠"'\\]|^\s|[\s!]$""")
OPENING = re.compile(r"\s*[Pp]\s*\(")


@dataclass(frozen=True)
class StateSet:
    """One of `names`, or any other state if they are `excluded`."""

    names: tuple[str, ...]
    excluded: bool = False


Observation = str | StateSet | tuple[float, ...]


@dataclass(frozen=True)
class Expression:
    """P(event | given). A node of the event has the state None when its whole distribution is meant."""

    event: dict[str, str | StateSet | None]
    given: dict[str, Observation]


def as_names(names: str | Iterable[str]) -> list[str]:
    """One name or several, as a list."""
    return [names] if isinstance(names, str) else list(names)


def membership(node: str, states: Sequence[str], among: Sequence[str]) -> str:
    """The shortest way to say that a node is in one of `states`, in a form that reads back."""
    others = [state for state in among if state not in states]
    if len(states) == 1:
        return assignment(node, states[0])
    if len(others) == 1:
        return f"{node_text(node)}!={_quoted(others[0])}"
    return f"{node_text(node)} in {{{', '.join(map(_quoted, states))}}}"


def node_text(node: str) -> str:
    """A node's name, in a form that reads back."""
    return _quoted(node, "=" in node)


def assignment(node: str, state: str) -> str:
    """`node=state`, in a form that reads back."""
    return f"{node_text(node)}={_quoted(state)}"


def probability_text(event: str, given: str) -> str:
    """P(event | given), or P(event) if nothing is given."""
    return f"P({event} | {given})" if given else f"P({event})"


def read_expression(text: str, start: int = 0) -> tuple[Expression, int]:
    """Read one P(...) that begins at `start`; also return where it ends."""
    opening = OPENING.match(text, start)
    if not opening:
        raise _unreadable(text)
    event, position, end = _read_items(text, opening.end())
    given: dict[str, Observation | None] = {}
    if end == "|":
        given, position, end = _read_items(text, position)
    states = {node: state for node, state in event.items() if not isinstance(state, tuple)}
    if end != ")" or len(states) < len(event):  # a likelihood is no event
        raise _unreadable(text)
    return Expression(states, _all_stated(given, text)), position


def parse_expression(text: str) -> Expression:
    """Read a text that is one P(...) and nothing else."""
    expression, end = read_expression(text)
    if text[end:].strip():
        raise _unreadable(text)
    return expression


def parse_evidence(text: str) -> dict[str, Observation]:
    """Read `B=b, C=[0.8, 0.2]`."""
    if not text.strip():
        return {}
    items, _, end = _read_items(text, 0)
    if end:
        raise _unreadable(text)
    return _all_stated(items, text)


def parse_target(text: str, evidence: str) -> tuple[str, str | None, dict[str, Observation]]:
    """Read `A`, `A=a` or `P(A=a | C=c)` as a node, its state, and the evidence together with `evidence`."""
    expression = parse_expression(text if OPENING.match(text) else f"P({text})")
    observed = parse_evidence(evidence)
    if len(expression.event) > 1 or expression.given.keys() & observed.keys():
        raise InputError(f"Name one target node, and each observed node once; got {text!r}.")
    [(node, state)] = expression.event.items()
    if isinstance(state, StateSet):
        raise InputError(f"Name one state of the target; got {text!r}.")
    return node, state, expression.given | observed


def _read_items(text: str, position: int) -> tuple[dict[str, Observation | None], int, str]:
    items: dict[str, Observation | None] = {}
    while match := _ITEM.match(text, position):
        node = _unquoted(match["node"])
        if node in items:
            raise InputError(f"{text!r} names {node!r} twice. Give each node one state.")
        items[node] = match["state"] and _observation(match["sign"], match["state"].strip(), text)
        position = match.end()
        if match["end"] != ",":
            return items, position, match["end"]
    raise _unreadable(text)


def _observation(sign: str, word: str, text: str) -> Observation:
    excluded = sign not in ("=", "in")
    if word.startswith("{") and word.endswith("}"):
        return StateSet(tuple(map(_unquoted, _MEMBER.findall(word[1:-1]))), excluded)
    if excluded:
        return StateSet((_unquoted(word),), excluded)
    if not (word.startswith("[") and word.endswith("]")):
        return _unquoted(word)
    try:
        return tuple(float(number) for number in word[1:-1].replace(",", " ").split())
    except ValueError:
        raise _unreadable(text) from None


def _all_stated(items: dict[str, Observation | None], text: str) -> dict[str, Observation]:
    for node, state in items.items():
        if state is None:
            raise InputError(f"{text!r} gives no state for {node!r}. Write {node}=STATE.")
    return {node: state for node, state in items.items() if state is not None}


def _quoted(name: str, always: bool = False) -> str:
    if always or _NEEDS_QUOTES.search(name):
        return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return name


def _unquoted(word: str) -> str:
    word = word.strip()
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if re.fullmatch(_QUOTED, word) else word


def _unreadable(text: str) -> InputError:
    return InputError(
        f"Cannot read {text!r}. Write a probability as P(A=a | B=b, C=c) and evidence as B=b, C=c, "
        "with double quotes around a name that holds a comma, a bar or a bracket."
    )
