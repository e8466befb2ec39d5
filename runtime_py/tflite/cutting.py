"""Cuts a TFLite file down to a part of its main subgraph, for LiteRT to run.

The file is patched rather than written again, so all that schema.py leaves unread stays as it is. Offsets only point
forwards: a list of numbers can move to the file's end, and a list of tables can only shrink where it lies.
"""

import struct
from collections.abc import Sequence

from ..flatbuffer import Flatbuffer
from .graph import listed, needed_operators
from .reader import Record

_LARGEST_FLATBUFFER = 2**31 - 2**16


def cut(model: Record, data: bytes, outputs: Sequence[int], given: Sequence[int] = ()) -> bytes:
    """The tensors in `given` become inputs, and only the operators that `outputs` then need are left."""
    main = model.subgraphs[0]
    if len(data) > _LARGEST_FLATBUFFER or (list(outputs) == listed(main.outputs) and not given):
        return data
    file, original = bytearray(data), Flatbuffer(memoryview(data))
    needed = set(needed_operators(main, outputs, given))
    kept = [index for index, operator in enumerate(listed(main.operators)) if operator in needed]
    _keep_tables(file, original, main.places.get("operators"), kept)
    _keep_tables(file, original, model.places.get("signatureDefs"), [])
    _replace_numbers(file, main.places["outputs"], outputs)
    if given:
        _replace_numbers(file, main.places["inputs"], [*listed(main.inputs), *given])
    return bytes(file)


def _keep_tables(file: bytearray, original: Flatbuffer, place: int | None, indices: Sequence[int]) -> None:
    if place is not None:
        start, _ = original.vector(place)
        offsets = [original.follow(start + 4 * old) - (start + 4 * new) for new, old in enumerate(indices)]
        struct.pack_into(f"<{1 + len(offsets)}I", file, start - 4, len(offsets), *offsets)


def _replace_numbers(file: bytearray, place: int, numbers: Sequence[int]) -> None:
    file += bytes(-len(file) % 4)
    struct.pack_into("<I", file, place, len(file) - place)
    file += struct.pack(f"<I{len(numbers)}i", len(numbers), *numbers)
