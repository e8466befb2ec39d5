"""The StableHLO operators that PyTorch's converter leaves in a file where no builtin one fits."""

import functools
from collections.abc import Callable, Sequence

from runtime_py import ElementType
from runtime_py.catalogue import ScatterMode

from ....errors import UnsupportedError
from ....graph import Shape, Value
from ....graph.builder import (
    add,
    along,
    arange,
    broadcast_to,
    cast,
    clamp,
    concat,
    equal,
    expand_axis,
    flat_positions,
    full,
    move_axis,
    pad,
    reshape,
    scatter,
    take,
    take_one,
    take_range,
    where,
    with_length,
)
from ....graph.sizes import maximum, product
from ...onnx.operators import elementwise, movement
from ...onnx.operators.arguments import Ints

_INDEX = ElementType.INT64
_SCATTER_MODES = {
    (): ScatterMode.REPLACE,
    ("STABLEHLO_ADD",): ScatterMode.ADD,
    ("STABLEHLO_MULTIPLY",): ScatterMode.MULTIPLY,
    ("STABLEHLO_MAXIMUM",): ScatterMode.MAXIMUM,
    ("STABLEHLO_MINIMUM",): ScatterMode.MINIMUM,
}


def _starts(x: Value, indices: Value, vector_axis: int, axes: Ints, window_axes: Ints) -> list[Value]:
    """Where each window starts on each axis of `x`, laid out to broadcast along the window's own axes."""
    vectors = expand_axis(indices, -1) if vector_axis == indices.rank else move_axis(indices, vector_axis, -1)
    vectors = functools.reduce(expand_axis, sorted(window_axes), cast(vectors, _INDEX))
    return [
        take_one(vectors, -1, axes.index(axis))
        if axis in axes
        else full(x.graph, vectors.shape[:-1], 0, _INDEX)
        for axis in range(x.rank)
    ]


def _coordinates(starts: Sequence[Value], dropped: Ints, window_axes: Ints, lengths: Shape) -> list[Value]:
    """Those of every element of every window. A window has no axis for those of the tensor that are dropped."""
    coordinates, kept = list(starts), (axis for axis in range(len(starts)) if axis not in dropped)
    for axis, window_axis, length in zip(kept, window_axes, lengths, strict=True):
        start = starts[axis]
        coordinates[axis] = add(start, along(arange(start.graph, length), window_axis, start.rank))
    return coordinates


def STABLEHLO_GATHER(
    x: Value,
    indices: Value,
    *,
    offset_dims: Ints,
    collapsed_slice_dims: Ints,
    start_index_map: Ints,
    index_vector_dim: int,
    slice_sizes: Ints,
) -> Value:
    """A start is moved as far as it takes for its slice to fit."""
    given = _starts(x, indices, index_vector_dim, start_index_map, offset_dims)
    starts = [clamp(start, 0, n - size) for start, n, size in zip(given, x.shape, slice_sizes, strict=True)]
    lengths = tuple(size for axis, size in enumerate(slice_sizes) if axis not in collapsed_slice_dims)
    coordinates = _coordinates(starts, collapsed_slice_dims, offset_dims, lengths)
    return take(reshape(x, [product(x.shape)]), flat_positions(coordinates, x.shape), 0)


def STABLEHLO_SCATTER(
    x: Value,
    indices: Value,
    updates: Value,
    *,
    update_window_dims: Ints,
    inserted_window_dims: Ints,
    scatter_dims_to_operand_dims: Ints,
    index_vector_dim: int,
    update_computation_subgraph_index: int,
    operator_names: Callable[[int], tuple[str, ...]],
) -> Value:
    if (names := operator_names(update_computation_subgraph_index)) not in _SCATTER_MODES:
        raise UnsupportedError(f"that combines values by {', '.join(names)}")
    starts = _starts(x, indices, index_vector_dim, scatter_dims_to_operand_dims, update_window_dims)
    lengths = tuple(updates.shape[axis] for axis in update_window_dims)
    wanted = _coordinates(starts, inserted_window_dims, update_window_dims, lengths)
    nearest = [clamp(coordinate, 0, n - 1) for coordinate, n in zip(wanted, x.shape, strict=True)]
    # Updates that fall outside go to one place past the end.
    total = product(x.shape)
    positions = where(
        functools.reduce(elementwise.And, map(equal, wanted, nearest)),
        flat_positions(nearest, x.shape),
        total,
    )
    rows = concat([reshape(x, (total, 1)), full(x.graph, (1, 1), 0, x.type)], 0)
    rows = scatter(rows, broadcast_to(positions, updates.shape), updates, _SCATTER_MODES[names])
    return reshape(take_range(rows, 0, 0, total), x.shape)


def STABLEHLO_PAD(
    x: Value, filler: Value, *, edge_padding_low: Ints, edge_padding_high: Ints, interior_padding: Ints
) -> Value:
    for axis, gap in enumerate(interior_padding):
        none, length = [0] * (x.rank + 1), x.shape[axis] * (gap + 1)
        spread = pad(expand_axis(x, axis + 1), none, with_length(none, axis + 1, gap), filler)
        x = take_range(reshape(spread, with_length(x.shape, axis, length)), axis, 0, maximum(length - gap, 0))
    return movement.Pad(x, x.graph.constant([*edge_padding_low, *edge_padding_high], _INDEX), filler)
