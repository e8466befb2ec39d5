"""Makes variants of a TFLite file for LiteRT to run: a part of its main subgraph, or one with float weights.

The file is patched rather than written again, so all that schema.py leaves unread stays as it is. Offsets only point
forwards: a list of numbers can move to the file's end, and a list of tables can only shrink where it lies.
"""

import struct
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ..flatbuffer import Flatbuffer
from ..tensors import Array
from .graph import listed, needed_operators, operator_name, scales_of
from .reader import Record
from .schema import TYPE_NAMES

_LARGEST_FLATBUFFER = 2**31 - 2**16
_VECTOR_ALIGNMENT = 16
_FLOAT32 = 0
# Those that take dynamic-range weights. An embedding may share its table with another layer.
_LAYERS = {
    *(
        "CONV_2D",
        "DEPTHWISE_CONV_2D",
        "TRANSPOSE_CONV",
        "FULLY_CONNECTED",
        "BATCH_MATMUL",
        "EMBEDDING_LOOKUP",
    ),
    *("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM", "BIDIRECTIONAL_SEQUENCE_LSTM", "SVDF"),
    *("RNN", "UNIDIRECTIONAL_SEQUENCE_RNN", "BIDIRECTIONAL_SEQUENCE_RNN"),
}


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
    _replace_vector(file, main.places["outputs"], np.array(outputs, "<i4"))
    if given:
        _replace_vector(file, main.places["inputs"], np.array([*listed(main.inputs), *given], "<i4"))
    return bytes(file)


def _keep_tables(file: bytearray, original: Flatbuffer, place: int | None, indices: Sequence[int]) -> None:
    if place is not None:
        start, _ = original.vector(place)
        offsets = [original.follow(start + 4 * old) - (start + 4 * new) for new, old in enumerate(indices)]
        struct.pack_into(f"<{1 + len(offsets)}I", file, start - 4, len(offsets), *offsets)


def with_float_weights(model: Record, data: bytes) -> bytes | None:
    """Expands dynamic-range weights, before which LiteRT rounds its input to int8. None if there are none."""
    file = bytearray(data)
    owners = Counter(tensor.buffer for subgraph in model.subgraphs for tensor in listed(subgraph.tensors))
    for tensor in (each for subgraph in model.subgraphs for each in _dynamic_range_weights(model, subgraph)):
        buffer, given = model.buffers[tensor.buffer], tensor.quantization
        if owners[tensor.buffer] == 1 and len(file) + 4 * buffer.data.size < _LARGEST_FLATBUFFER:
            numbers = buffer.data.view(TYPE_NAMES[tensor.type].lower()).reshape(listed(tensor.shape))
            shape = [-1 if axis == given.quantizedDimension else 1 for axis in range(numbers.ndim)]
            zeros, scales = (np.reshape(x, shape) for x in (listed(given.zeroPoint) or [0], given.scale))
            file[tensor.places["type"]] = _FLOAT32
            _replace_vector(file, buffer.places["data"], ((numbers - zeros) * scales).astype("<f4").view("B"))
    return bytes(file) if len(file) > len(data) else None


def _dynamic_range_weights(model: Record, subgraph: Record) -> Iterator[Record]:
    """Constant bytes that only float layers read."""
    by_layers, by_others = set[int](), set[int]()
    for operator in listed(subgraph.operators):
        types = {subgraph.tensors[number].type for number in listed(operator.outputs)}
        is_layer = types == {_FLOAT32} and operator_name(model, operator) in _LAYERS
        (by_layers if is_layer else by_others).update(listed(operator.inputs))
    for tensor in (subgraph.tensors[number] for number in sorted(by_layers - by_others - {-1})):
        is_stored = model.buffers[tensor.buffer].data is not None and not tensor.sparsity
        if is_stored and scales_of(tensor) and TYPE_NAMES[tensor.type] in ("INT8", "UINT8"):
            yield tensor


def _replace_vector(file: bytearray, place: int, elements: Array) -> None:
    file += bytes(-(len(file) + 4) % _VECTOR_ALIGNMENT)
    struct.pack_into("<I", file, place, len(file) - place)
    file += struct.pack("<I", elements.size) + elements.tobytes()
