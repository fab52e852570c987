"""JSON data as a model again. No constructor is called but those of our parts and of the fixed recipes."""

from enum import Enum
from functools import cache
from inspect import Parameter, signature
from typing import Any

import numpy as np

from calibrant.store.allowed import NotAllowedError, find_class, find_function, plain_dtype
from calibrant.store.blocks import BlockReader
from calibrant.store.outside import format_of
from calibrant.store.parts import Fields, is_record, part_class, upgraded
from calibrant.store.recipes import RECIPES
from calibrant.store.scikit_learn import adapt_and_check


class Builder:
    """Turns what a `Describer` wrote back into values, in the same order."""

    def __init__(self, blocks: BlockReader) -> None:
        self._blocks = blocks
        self._met: list[object] = []
        self.met_private_state = False
        """Whether a fitted scikit-learn estimator was built, whose state that library may change."""

    def build(self, node: Any) -> Any:
        """The value that a piece of JSON data describes."""
        match node:
            case None | bool() | int() | float() | str():
                return node
            case ["list", *items]:
                return list(map(self.build, items))
            case ["tuple", *items]:
                return tuple(map(self.build, items))
            case ["dict", *items]:
                parts = list(map(self.build, items))
                return dict(zip(parts[::2], parts[1::2], strict=True))
            case ["scalar", place]:
                return self._blocks.take(*place)[()]
            case ["dtype", str(text)]:
                return np.dtype(object) if text == "object" else plain_dtype(text)
            case ["enum", str(name), value] if issubclass(find_class(name), Enum):
                return find_class(name)(self.build(value))
            case ["function", str(name)]:
                return find_function(name)
            case ["same", int(number)]:
                return self._met[number]
        number = len(self._met)
        self._met.append(None)
        self._met[number] = self._numbered(node, number)
        return self._met[number]

    def _numbered(self, node: Any, number: int) -> object:
        match node:
            case ["array", place]:
                return self._blocks.take(*place)
            case ["objects", shape, *items]:
                return np.fromiter(map(self.build, items), object, len(items)).reshape(shape)
            case ["records", bool(aligned), dict(places)]:
                return _records({name: self._blocks.take(*place) for name, place in places.items()}, aligned)
            case ["part", str(name), int(version), dict(stored)]:
                cls = part_class(name)
                fields = {key: self.build(item) for key, item in stored.items()}
                return restored(cls, upgraded(name, version, fields))
            case ["recipe", str(name), *arguments]:
                if name not in RECIPES:
                    raise NotAllowedError(name)
                return RECIPES[name].build(*map(self.build, arguments))
            case ["outside", str(library), stored]:
                return format_of(library).build(self.build(stored))
            case ["object", str(name), arguments, state, items]:
                return self._object(find_class(name), arguments, state, items, number)
        raise ValueError("it has an entry of an unknown kind")

    def _object(self, cls: Any, arguments: object, stored: object, items: object, number: int) -> object:
        import sklearn.base

        fields = self.build(arguments)
        value = tuple.__new__(cls, fields) if issubclass(cls, tuple) else cls.__new__(cls)
        self._met[number] = value  # what it holds may refer back to it
        state = self.build(stored)
        if isinstance(value, sklearn.base.BaseEstimator):
            # Another release is reported once for the file, and not by every tree.
            _set_state(value, _defaults(cls) | state | {"_sklearn_version": sklearn.__version__})
            self.met_private_state |= any(name.endswith("_") for name in state)
            adapt_and_check(value)
        elif state is not None:
            _set_state(value, state)
        for key, item in self.build(items).items():
            value[key] = item
        return value


def restored(cls: type, fields: Fields) -> Any:
    """A part with these fields. A parameter that an estimator's fields lack has its default."""
    if is_record(cls):
        return cls(**fields)
    value: object = object.__new__(cls)
    _set_state(value, _defaults(cls) | fields)
    return value


@cache
def _defaults(cls: type) -> Fields:
    parameters = signature(cls).parameters.values()
    return {own.name: own.default for own in parameters if own.default is not Parameter.empty}


def _records(fields: dict[str, np.ndarray], aligned: bool) -> np.ndarray:
    (count,) = {len(values) for values in fields.values()}
    layout = [(name, values.dtype, values.shape[1:]) for name, values in fields.items()]
    records = np.zeros(count, np.dtype(layout, align=aligned))
    for name, values in fields.items():
        records[name] = values
    return records


def _set_state(value: Any, state: Any) -> None:
    if hasattr(type(value), "__setstate__"):
        value.__setstate__(state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if attributes:
        vars(value).update(attributes)
    for name, item in slots.items():
        if name.startswith("__"):
            raise NotAllowedError(name)
        object.__setattr__(value, name, item)
