"""The one family of errors. Every message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType


class CalibrantError(Exception):
    """Something the user can put right. The command line prints it and exits with status 2."""


class InputError(CalibrantError, ValueError):
    """A file, column, option or value that cannot be used as given."""


class LimitError(InputError):
    """Input past a stated limit of size or memory."""


class OutputError(CalibrantError, OSError):
    """A result that cannot be written."""


class MissingExtraError(CalibrantError, ImportError):
    """An optional dependency that is not installed."""


class CalibrantWarning(UserWarning):
    """A result that is right but probably not what the user hoped for."""


def suggestion(name: object, choices: Iterable[object]) -> str:
    """A sentence to follow "unknown name": the nearest choice, or else the first few choices."""
    known = {str(choice).casefold(): str(choice) for choice in choices}
    if nearest := get_close_matches(str(name).casefold(), known, n=1):
        return f"Did you mean {known[nearest[0]]!r}?"
    shown = ", ".join(map(repr, list(known.values())[:20]))
    return f"Choose from {shown}{', ...' if len(known) > 20 else '.'}"


def check_choice(option: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a value that is not one of an option's choices."""
    choices = list(choices)
    if value not in choices:
        raise InputError(f"Unknown {option} {value!r}. {suggestion(value, choices)}")


def check_level(level: float, option: str = "level") -> float:
    """Refuse a level that is not a share."""
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"{option} must lie between 0 and 1, such as 0.95 for 95%; got {level!r}.")
    return float(level)


def check_seed(seed: int) -> None:
    """Refuse a seed that scikit-learn would refuse later."""
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**32:
        raise InputError(f"--seed must be a whole number from 0 to {2**32 - 1:,}; got {seed!r}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'This needs {module}. In your copy of Calibrant, run: pip install ".[{extra}]"'
        ) from error
