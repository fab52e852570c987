"""Values that are not plain Python objects: each is stored as the few arguments that build it again."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from calibrant.store import scikit_learn
from calibrant.store.allowed import function_name

_BIT_GENERATORS = {"MT19937": np.random.MT19937, "PCG64": np.random.PCG64}
_TWISTER_WORDS = 624  # in the state of MT19937, whose compiled code trusts its position among them


@dataclass(frozen=True)
class Recipe:
    """`build(*take_apart(value))` equals the value."""

    take_apart: Callable[[Any], tuple[object, ...]]
    build: Callable[..., object]


def _late(module: str, name: str) -> Callable[..., Any]:
    return lambda *arguments, **options: getattr(import_module(module), name)(*arguments, **options)


def _bit_generator(state: dict[str, Any]) -> np.random.BitGenerator:
    if not 0 <= state["state"].get("pos", 0) <= _TWISTER_WORDS:
        raise ValueError("a random generator is out of range")
    generator = _BIT_GENERATORS[state["bit_generator"]](0)
    generator.state = state
    return generator


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    generator = np.random.RandomState(_bit_generator(state))
    generator.set_state(state)
    return generator


def _bytes(data: np.ndarray | str) -> bytes:
    return bytes.fromhex(data) if isinstance(data, str) else data.tobytes()  # format 1 spelled them out


def _partial(function: Callable[..., object], arguments: tuple, options: dict[str, object]) -> partial:
    function_name(function)
    return partial(function, *arguments, **options)


def _sparse(name: str) -> Recipe:
    def build(data: np.ndarray, indices: np.ndarray, starts: np.ndarray, shape: tuple[int, int]) -> object:
        matrix = _late("scipy.sparse", name)((data, indices, starts), shape=shape)
        matrix.check_format()
        return matrix

    return Recipe(lambda matrix: (matrix.data, matrix.indices, matrix.indptr, matrix.shape), build)


def _frame_arguments(frame: pd.DataFrame) -> tuple[object, ...]:
    def cells(column: pd.Series) -> np.ndarray:
        if isinstance(column.dtype, np.dtype):
            return column.to_numpy()
        dated = isinstance(column.dtype, pd.DatetimeTZDtype)
        return (column.astype("string") if dated else column).to_numpy(object, na_value=None)

    return list(frame.index), [(name, cells(column), str(column.dtype)) for name, column in frame.items()]


def _frame(index: list[Hashable], columns: list[tuple[Hashable, np.ndarray, str]]) -> pd.DataFrame:
    return pd.concat([pd.Series(values, index, kind, name) for name, values, kind in columns], axis=1)


def _whole(cls: type) -> Recipe:
    return Recipe(lambda items: (list(items),), lambda items: cls(list.copy(items)))


_AS_PANDAS = Recipe(lambda frame: _frame_arguments(frame.to_pandas()), _frame)

# Search trees are built again from their points, so that no stored index has to be trusted.
RECIPES = {
    "builtins.set": _whole(set),
    "builtins.frozenset": _whole(frozenset),
    "builtins.bytes": Recipe(lambda data: (np.frombuffer(data, np.uint8),), _bytes),
    "builtins.slice": Recipe(lambda span: (span.start, span.stop, span.step), slice),
    "builtins.range": Recipe(lambda span: (span.start, span.stop, span.step), range),
    "collections.OrderedDict": Recipe(lambda items: (dict(items),), OrderedDict),
    "functools.partial": Recipe(lambda call: (call.func, call.args, call.keywords), _partial),
    "numpy.MaskedArray": Recipe(lambda array: (array.data, np.ma.getmaskarray(array)), np.ma.MaskedArray),
    "numpy.RandomState": Recipe(lambda random: (random.get_state(legacy=False),), _random_state),
    "numpy.Generator": Recipe(
        lambda random: (random.bit_generator.state,), lambda state: np.random.Generator(_bit_generator(state))
    ),
    "pandas.Index": _whole(pd.Index),
    "pandas.DataFrame": Recipe(_frame_arguments, _frame),
    "polars.DataFrame": _AS_PANDAS,
    "pyarrow.Table": _AS_PANDAS,
    "scipy.cKDTree": Recipe(lambda tree: (tree.data, tree.leafsize), _late("scipy.spatial", "cKDTree")),
    "scipy.KDTree": Recipe(lambda tree: (tree.data, tree.leafsize), _late("scipy.spatial", "KDTree")),
    **{f"scipy.{name}": _sparse(name) for name in ("csr_matrix", "csr_array", "csc_matrix", "csc_array")},
    "sklearn.KDTree": Recipe(scikit_learn.search_tree_arguments, _late("sklearn.neighbors", "KDTree")),
    "sklearn.BallTree": Recipe(scikit_learn.search_tree_arguments, _late("sklearn.neighbors", "BallTree")),
    "sklearn.Tree": Recipe(scikit_learn.tree_arguments, scikit_learn.build_tree),
    "sklearn.loss": Recipe(scikit_learn.loss_arguments, scikit_learn.build_loss),
}


def recipe_name(cls: type) -> str | None:
    """The key in `RECIPES` for a class, if it has one."""
    if cls.__module__ == scikit_learn.LOSS_MODULE:
        return "sklearn.loss"
    name = f"{cls.__module__.partition('.')[0]}.{cls.__name__}"
    return name if name in RECIPES else None
