"""Models of other libraries that have a data format of their own, which those libraries keep readable."""

from importlib import import_module
from typing import Any, Protocol, cast

from calibrant.core.errors import InputError
from calibrant.store.allowed import NotAllowedError

OUTSIDE = {library: f"forecasts.adapters.{library}" for library in ("catboost", "lightgbm", "xgboost")}
"""For a library's top package, the module of ours that is its `Format`."""


class Format(Protocol):
    """Neither step may use pickle."""

    def take_apart(self, model: object) -> dict[str, Any]:
        """The model as bytes, text, numbers and arrays. Raises `TypeError` for one that has no such form."""

    def build(self, stored: dict[str, Any]) -> object:
        """The model again."""


def library_of(cls: type) -> str | None:
    """The library in `OUTSIDE` that defines a class."""
    library = cls.__module__.partition(".")[0]
    return library if library in OUTSIDE else None


def format_of(library: str) -> Format:
    """How a library's models are stored."""
    if library not in OUTSIDE:
        raise NotAllowedError(library)
    try:
        import_module(library)
    except ImportError:
        raise InputError(f"This model was made with {library}. Install it: pip install {library}") from None
    return cast(Format, import_module(f"calibrant.{OUTSIDE[library]}"))
