"""What every result object shares: plain data for JSON, and a report."""

import html
import math
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from calibrant.core.files import PathLike, write_text

if TYPE_CHECKING:
    from calibrant.report.page import Page

Progress = Callable[[str], None]
"""Receives a few words each time long work enters a new stage."""


def silent(stage: str) -> None:
    """The default `Progress`."""


def plain(value: Any) -> Any:
    """Turn nested results into strict JSON data. Numbers that are not finite become None."""
    if isinstance(value, float):  # scalars come first, since most values are
        return float(value) if math.isfinite(value) else None
    if value is None or type(value) in (str, int, bool):
        return value
    if hasattr(value, "columns") and hasattr(value, "iloc"):
        return plain(value.to_dict(orient="records"))
    if hasattr(value, "to_dict"):
        return plain(value.to_dict())
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value if isinstance(value, int) else str(value)


def plain_fields(result: object, *names: str) -> dict[str, Any]:
    """Some attributes of a result, as `plain` data."""
    return {name: plain(getattr(result, name)) for name in names}


class Record:
    """Gives a dataclass `to_dict()`. It leaves out fields with `repr=False`, and adds `_derived`."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    _derived: ClassVar[tuple[str, ...]] = ()

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as strict JSON data."""
        return plain_fields(self, *(field.name for field in fields(self) if field.repr), *self._derived)


class Reportable:
    """Gives a result `to_html()` and a notebook view.

    `report_page` is "module:function" under `calibrant.report`; the function turns the result into
    a `Page`. It is looked up by name because results know nothing of drawing. `summary_page` names one
    that leaves out the pictures and details.
    """

    report_page: ClassVar[str]
    summary_page: ClassVar[str] = ""

    def summary(self) -> "Page":
        """The report's text, as the terminal shows it."""
        return self._page(self.summary_page or self.report_page)

    def to_html(self, path: PathLike | None = None) -> str:
        """The report as one self-contained HTML document, also written to `path` if given."""
        document = self._page(self.report_page).html()
        if path is not None:
            write_text(path, document)
        return document

    def _page(self, name: str) -> "Page":
        module, function = name.split(":")
        page: Page = getattr(import_module(f"calibrant.report.{module}"), function)(self)
        return page

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and the notebook's apart.
        return (
            '<iframe sandbox title="Calibrant report" style="width:100%;height:48rem;border:0" '
            f'srcdoc="{html.escape(self.to_html())}"></iframe>'
        )
