"""Operators that only move elements about, and so can work on quantised tensors as they are stored."""

from collections.abc import Sequence

from runtime_py import ElementType
from runtime_py.catalogue import Function, ReduceMode
from runtime_py.program import MAX_ELEMENTS
from runtime_py.tflite.reader import Record

from ....errors import UnsupportedError
from ....graph import Size, Value, builder
from ....graph.builder import (
    broadcast_to,
    cast,
    concat,
    move_axis,
    normalise_axis,
    reshape,
    take_one,
    take_range,
)
from ....graph.sizes import is_at_least, is_positive, product
from ...onnx.operators import indexing
from ...onnx.operators import movement as onnx
from ...onnx.operators.arguments import axes_of, integers_of, lengths_of, sizes_of
from ..records import element_type

_INDEX = ElementType.INT64


def _sizes(like: Value, sizes: Sequence[Size]) -> Value:
    return like.graph.constant(list(sizes), _INDEX)


def RESHAPE(x: Value, shape: Value | None = None, *, new_shape: Sequence[int] = ()) -> Value:
    # Old converters wrote a scalar's shape as [0].
    return onnx.Reshape(
        x,
        shape if shape and shape.rank == 1 else _sizes(x, () if list(new_shape) == [0] else new_shape),
        allowzero=1,
    )


def SQUEEZE(x: Value, *, squeeze_dims: Sequence[int] = ()) -> Value:
    return onnx.Squeeze(x, squeeze_dims)


def EXPAND_DIMS(x: Value, axis: Value) -> Value:
    return onnx.Unsqueeze(x, axis)


def TRANSPOSE(x: Value, order: Value) -> Value:
    return builder.transpose(x, axes_of(order, x.rank))


def BITCAST(x: Value, *, results: Sequence[Record]) -> Value:
    """The narrower type has one more axis, for the parts of a wide element, with the lowest first."""
    wanted = element_type(results[0])
    given_bits, wanted_bits = 8 * x.type.byte_size, 8 * wanted.byte_size
    if given_bits == wanted_bits:
        return builder.retype(x, wanted)
    narrow_bits, wide_bits = sorted((given_bits, wanted_bits))
    bits = cast(builder.retype(x, ElementType[f"UINT{given_bits}"]), _INDEX)
    shifts = _sizes(x, range(0, wide_bits, narrow_bits))
    if given_bits == wide_bits:
        bits = builder.elementwise(Function.SHIFT_RIGHT, builder.expand_axis(bits, -1), shifts)
    else:
        parts = builder.elementwise(Function.SHIFT_LEFT, bits, shifts)
        bits = take_one(builder.reduce(parts, [-1], ReduceMode.SUM), -1, 0)
    return builder.retype(cast(bits, ElementType[f"UINT{wanted_bits}"]), wanted)


def CONCATENATION(*parts: Value, axis: int = 0) -> Value:
    return onnx.Concat(*parts, axis=axis)


def PACK(*parts: Value, axis: int = 0) -> Value:
    return builder.stack(parts, axis)


def UNPACK(x: Value, *, axis: int = 0, output_count: int) -> list[Value]:
    return [take_one(x, axis, position) for position in range(output_count)]


def SPLIT(axis: Value, x: Value, *, num_splits: int) -> list[Value]:
    return onnx.Split(x, axis=axes_of(axis, x.rank)[0], output_count=num_splits)


def SPLIT_V(x: Value, lengths: Value, axis: Value, *, num_splits: int) -> list[Value]:
    (along,), given = axes_of(axis, x.rank), sizes_of(lengths, "the lengths")
    rest = x.shape[along] - sum(length for length in given if length != -1)
    return onnx.Split(
        x,
        _sizes(x, [rest if length == -1 else length for length in given]),
        axis=along,
        output_count=num_splits,
    )


def SLICE(x: Value, starts: Value, lengths: Value) -> Value:
    for axis, (start, length) in enumerate(
        zip(lengths_of(starts, "the starts"), sizes_of(lengths, "the lengths"), strict=True)
    ):
        rest = x.shape[axis] - start
        length += is_positive(-length) * (rest - length)  # A negative one takes the rest.
        x.graph.require_at_least(length, 0, "a slice must start inside its axis")
        x.graph.require_at_least(rest, length, "a slice must end inside its axis")
        x = take_range(x, axis, start, length)
    return x


def STRIDED_SLICE(
    x: Value,
    starts: Value,
    ends: Value,
    strides: Value,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    offset: bool = False,
) -> Value:
    """Each entry is one item of a numpy subscript, and a mask has a bit for each entry."""
    entries = list(
        zip(sizes_of(starts, "starts"), sizes_of(ends, "ends"), integers_of(strides, "strides"), strict=True)
    )
    axis = 0
    for index, (start, end, step) in enumerate(entries):
        if ellipsis_mask >> index & 1:
            axis = x.rank - sum(not new_axis_mask >> later & 1 for later in range(index + 1, len(entries)))
        elif new_axis_mask >> index & 1:
            x, axis = builder.expand_axis(x, axis), axis + 1
        elif shrink_axis_mask >> index & 1:
            x = builder.take(x, x.graph.constant(0 if begin_mask >> index & 1 else start, _INDEX), axis)
        else:
            far = MAX_ELEMENTS if step > 0 else -MAX_ELEMENTS - 1
            first = (0 if step > 0 else -1) if begin_mask >> index & 1 else start
            last = far if end_mask >> index & 1 else start + end if offset else end
            if offset:
                if step < 0 or begin_mask >> index & 1 or any(is_at_least(-1, n) for n in (start, end)):
                    raise UnsupportedError(
                        "with offset, other than forwards from a start that is not negative"
                    )
                for size in (start, end):
                    x.graph.require_at_least(
                        size, 0, "an offset slice's start and length must not be negative"
                    )
            if step < 0 and not begin_mask >> index & 1:
                # Going back from before the first element gives nothing, where ONNX would give that element.
                last *= is_positive(x.shape[axis] + start + 1)
            x, axis = onnx.Slice(x, _sizes(x, [first]), _sizes(x, [last]), [axis], [step]), axis + 1
    return x


def REVERSE_V2(x: Value, axes: Value) -> Value:
    for axis in axes_of(axes, x.rank):
        x = builder.flip(x, axis)
    return x


def REVERSE_SEQUENCE(x: Value, lengths: Value, *, seq_dim: int = 0, batch_dim: int = 0) -> Value:
    return indexing.ReverseSequence(x, lengths, batch_axis=batch_dim, time_axis=seq_dim)


def TILE(x: Value, repeats: Value) -> Value:
    return onnx.Tile(x, repeats)


def BROADCAST_TO(x: Value, shape: Value) -> Value:
    return broadcast_to(x, lengths_of(shape, "the shape"))


def GATHER(x: Value, indices: Value, *, axis: int = 0, batch_dims: int = 0) -> Value:
    axis, batch_dims = normalise_axis(axis, x.rank), batch_dims + indices.rank * (batch_dims < 0)
    if not batch_dims:
        return builder.take(x, indices, axis)
    batch, own = product(x.shape[:batch_dims]), indices.shape[batch_dims:]
    rows = reshape(x, (batch, product(x.shape[batch_dims:axis]), x.shape[axis], product(x.shape[axis + 1 :])))
    return reshape(
        builder.take_along(rows, reshape(indices, (batch, 1, product(own), 1)), 2),
        x.shape[:axis] + own + x.shape[axis + 1 :],
    )


def GATHER_ND(x: Value, indices: Value) -> Value:
    return indexing.GatherND(x, indices)


def EMBEDDING_LOOKUP(indices: Value, table: Value) -> Value:
    return builder.take(table, indices, 0)


def DYNAMIC_UPDATE_SLICE(x: Value, update: Value, starts: Value) -> Value:
    """A start is moved back as far as it takes for the update to fit."""
    firsts = (
        builder.clamp(take_one(cast(starts, _INDEX), 0, a), 0, x.shape[a] - update.shape[a])
        for a in range(x.rank)
    )
    places = [
        builder.add(builder.along(builder.arange(x.graph, update.shape[a]), a, x.rank), first)
        for a, first in enumerate(firsts)
    ]
    return reshape(
        builder.scatter(reshape(x, (product(x.shape), 1)), builder.flat_positions(places, x.shape), update),
        x.shape,
    )


def DEPTH_TO_SPACE(x: Value, *, block_size: int) -> Value:
    return move_axis(onnx.DepthToSpace(move_axis(x, -1, 1), blocksize=block_size), 1, -1)


def SPACE_TO_DEPTH(x: Value, *, block_size: int) -> Value:
    return move_axis(onnx.SpaceToDepth(move_axis(x, -1, 1), blocksize=block_size), 1, -1)


def BATCH_TO_SPACE_ND(x: Value, block_shape: Value, crops: Value) -> Value:
    blocks, amounts = integers_of(block_shape, "the block's shape"), lengths_of(crops, "the crops")
    count, batch = len(blocks), x.shape[0] // product(blocks)
    interleaved = (axis for index in range(count) for axis in (count + 1 + index, index))
    moved = builder.transpose(
        reshape(x, (*blocks, batch, *x.shape[1:])),
        (count, *interleaved, *range(2 * count + 1, count + x.rank)),
    )
    whole = reshape(
        moved,
        (batch, *(n * block for n, block in zip(x.shape[1:], blocks, strict=False)), *x.shape[count + 1 :]),
    )
    return onnx.Pad(
        whole, _sizes(x, [-n for n in (*amounts[::2], *amounts[1::2])]), None, range(1, count + 1)
    )


def MIRROR_PAD(x: Value, pads: Value, *, mode: int = 0) -> Value:
    """Mode 0 leaves the edge out of its reflection, and mode 1 repeats it."""
    amounts = lengths_of(pads, "the pads")
    for axis, (before, after) in enumerate(zip(amounts[::2], amounts[1::2], strict=True)):
        length, gap = x.shape[axis], 1 - mode
        for amount in (before, after):
            x.graph.require_at_least(length - gap, amount, "mirrored pads must fit the axis")
        head, tail = (
            builder.flip(take_range(x, axis, *part), axis)
            for part in ((gap, before), (length - gap - after, after))
        )
        x = concat([head, x, tail], axis)
    return x
