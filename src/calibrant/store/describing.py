"""A model as JSON data. `building.py` is the way back.

None, booleans, numbers and text stand for themselves. Anything else is a list that starts with a tag.
Arrays and objects are numbered as they are met, and a second mention is ["same", number].
"""

import copyreg
import hashlib
from collections.abc import Callable, Hashable
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

import numpy as np

from calibrant.store.allowed import NotAllowedError, class_name, function_name, plain_dtype
from calibrant.store.blocks import BlockWriter, Json
from calibrant.store.outside import format_of, library_of
from calibrant.store.parts import PARTS, Fields, is_record, part_name
from calibrant.store.recipes import RECIPES, recipe_name

_PLAIN = (type(None), bool, int, float, str)


class Describer:
    """Turns a model into JSON data, handing its arrays to `blocks`."""

    def __init__(self, blocks: BlockWriter) -> None:
        self._blocks = blocks
        self.substitute: Callable[[object], object] = _itself
        """Is shown each new estimator, and gives what is stored in its place."""
        self._numbers: dict[Hashable, int] = {}
        self._met: list[object] = []  # holding each value keeps its id from being reused

    def describe(self, value: Any, label: str = "") -> Json:
        """The JSON data for one value. `label` is the name of the part's field that holds it, if one does."""
        cls: type = type(value)
        if cls in _PLAIN:
            return value
        if cls in (list, tuple):
            return [cls.__name__, *map(self.describe, value)]
        if cls is dict:
            return ["dict", *(self.describe(part) for pair in value.items() for part in pair)]
        if isinstance(value, np.str_):
            return str(value)
        if isinstance(value, np.generic):
            return ["scalar", self._blocks.add(np.asarray(value))]
        if isinstance(value, np.dtype):
            return ["dtype", "object" if value == np.dtype(object) else plain_dtype(value.str).str]
        if isinstance(value, Enum):
            return ["enum", class_name(cls), self.describe(value.value)]
        if isinstance(value, type | np.ufunc) or (callable(value) and hasattr(value, "__qualname__")):
            return ["function", function_name(value)]
        # Parts never change, so equal arrays in them can be one array.
        is_new_array = cls is np.ndarray and value.dtype.kind in "biuf" and id(value) not in self._numbers
        key = _content(value) if label and is_new_array else id(value)
        if key in self._numbers:
            return ["same", self._numbers[key]]
        self._numbers[key] = self._numbers[id(value)] = len(self._met)
        self._met.append(value)
        return self._numbered(self.substitute(value) if hasattr(cls, "get_params") else value, label)

    def _numbered(self, value: Any, label: str) -> Json:
        cls = type(value)
        if cls in (np.ndarray, np.memmap):
            return self._array(value, label)
        if name := part_name(cls):
            frozen = is_record(cls)
            stored = {key: self.describe(item, key if frozen else "") for key, item in _fields(value).items()}
            return ["part", name, PARTS[name][0], stored]
        if name := recipe_name(cls):
            return ["recipe", name, *map(self.describe, RECIPES[name].take_apart(value))]
        if library := library_of(cls):
            try:
                return ["outside", library, self.describe(format_of(library).take_apart(value))]
            except TypeError as error:
                raise NotAllowedError(f"{cls.__name__} ({error})") from None
        return self._object(value)

    def _array(self, array: np.ndarray, label: str) -> Json:
        if array.dtype == object:
            return ["objects", list(array.shape), *map(self.describe, array.flat)]
        if array.dtype.names:
            places = {name: self._blocks.add(array[name], name) for name in array.dtype.names}
            aligned = array.dtype.itemsize > sum(array.dtype[name].itemsize for name in places)
            return ["records", aligned, places]
        return ["array", self._blocks.add(array, label)]

    def _object(self, value: Any) -> Json:
        name = class_name(value.__class__)
        reduced: list[Any] = [*value.__reduce_ex__(2), None, None, None]
        maker, (_, *arguments), state, _, items = reduced[:5]
        if maker is not copyreg.__newobj__:  # type: ignore[attr-defined]
            raise NotAllowedError(f"{name}, which has its own way of being pickled")
        if isinstance(state, dict):
            state = {key: item for key, item in state.items() if key != "_sklearn_version"}
        # An object that is kept as it is needs its own members as they are.
        substitute, self.substitute = self.substitute, _itself
        described = [self.describe(own) for own in (arguments, state, dict(items or ()))]
        self.substitute = substitute
        return ["object", name, *described]


def _itself(value: object) -> object:
    return value


def _fields(part: Any) -> Fields:
    if not is_record(type(part)):
        return dict(part.__getstate__() or {})
    names = [field.name for field in fields(part) if field.init] if is_dataclass(part) else part._fields
    return {name: getattr(part, name) for name in names}


def _content(array: np.ndarray) -> Hashable:
    digest = hashlib.sha256(np.ascontiguousarray(array).data).digest()
    return array.dtype.str, array.shape, array.flags.f_contiguous, digest
