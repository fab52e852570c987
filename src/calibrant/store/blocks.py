"""A model's arrays, packed end to end in a few compressed blocks.

A forest has thousands of small arrays. Like goes with like (all thresholds, all left children), which
makes the file small and quick to open.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias, TypedDict

import numpy as np
import pyarrow as pa

from calibrant.store.allowed import plain_dtype

Json: TypeAlias = "Sequence[Json] | Mapping[str, Json] | str | float | None"
Order = Literal["C", "F"]


class Block(TypedDict):
    """What the manifest says about a block."""

    dtype: str
    stored_as: str
    length: int


class BlockWriter:
    """Collects arrays in the order in which they will be read back."""

    def __init__(self) -> None:
        self._blocks: dict[tuple[str, str], tuple[int, list[np.ndarray]]] = {}
        self.n_bytes = 0
        self.section = ""
        """Sections share no block, so that one can be read without unpacking another."""

    def add(self, array: np.ndarray, label: str = "") -> Json:
        """Take an array, and return what `BlockReader.take` needs to give it back."""
        dtype = plain_dtype(array.dtype.str).str
        number, arrays = self._blocks.setdefault((f"{self.section} {label}", dtype), (len(self._blocks), []))
        # The memory order is kept: it decides the order of sums, and so their last digits.
        order: Order = "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"
        arrays.append(array.ravel(order))
        self.n_bytes += array.nbytes
        return [number, list(array.shape), order]

    def pack(self) -> list[tuple[Block, pa.Buffer]]:
        """Each block's description and compressed bytes."""
        packed = []
        for (_, dtype), (_, arrays) in self._blocks.items():
            values = _narrowed(np.concatenate(arrays))
            about = Block(dtype=dtype, stored_as=values.dtype.str, length=len(values))
            packed.append((about, pa.compress(values.view(np.uint8), "zstd")))
        return packed


def _narrowed(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "iu" or not len(values):
        return values
    low, high = int(values.min()), int(values.max())
    for dtype in (np.int8, np.int16, np.int32):
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            return values.astype(dtype)
    return values


def unpacked_bytes(about: Block) -> int:
    """The memory that a block will take."""
    itemsize = max(plain_dtype(about["dtype"]).itemsize, plain_dtype(about["stored_as"]).itemsize, 1)
    return abs(int(about["length"])) * itemsize


class BlockReader:
    """Hands out each stored element once, so that a small file cannot describe a huge model."""

    def __init__(self, packed: list[tuple[Block, bytes]]) -> None:
        self._packed = packed
        self._unread: dict[int, np.ndarray] = {}

    def take(self, number: int, shape: list[int], order: Order) -> np.ndarray:
        """The next array of a block."""
        if min([number, *shape]) < 0:
            raise ValueError("an array has a negative size")
        block = self._unread[number] if number in self._unread else _unpacked(*self._packed[number])
        size = math.prod(shape)
        self._unread[number] = block[size:]
        return block[:size].reshape(shape, order=order)


def _unpacked(about: Block, packed: bytes) -> np.ndarray:
    stored = plain_dtype(about["stored_as"])
    raw = pa.decompress(packed, int(about["length"]) * stored.itemsize, "zstd")
    values = np.frombuffer(raw, stored).astype(plain_dtype(about["dtype"]), copy=False)
    return np.require(values, requirements="W")
