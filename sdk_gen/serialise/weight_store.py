"""Lays out the file's weights without copying them."""

import hashlib

import numpy as np

from runtime_py.program import ALIGNMENT
from runtime_py.tensors import Array

_SMALL_ALIGNMENT = 8


class WeightStore:
    def __init__(self) -> None:
        self.pieces: list[memoryview] = []
        self.size = 0
        self._offsets: dict[bytes, int] = {}

    def add_state(self, array: Array) -> int:
        """Its offset. It fills whole cache lines, and is never shared with another state."""
        offset = self._append(_bytes_of(array))
        self._align(ALIGNMENT)
        return offset

    def add_constant(self, array: Array) -> int:
        """Its offset. Equal constants are stored once."""
        data = _bytes_of(array)
        digest = hashlib.sha256(data).digest()
        if digest not in self._offsets:
            self._align(ALIGNMENT if len(data) >= ALIGNMENT else _SMALL_ALIGNMENT)
            self._offsets[digest] = self._append(data)
        return self._offsets[digest]

    def _align(self, alignment: int) -> None:
        if padding := -self.size % alignment:
            self._append(memoryview(bytes(padding)))

    def _append(self, data: memoryview) -> int:
        self.pieces.append(data)
        self.size += len(data)
        return self.size - len(data)


def _bytes_of(array: Array) -> memoryview:
    return array.ravel().view(np.uint8).data
