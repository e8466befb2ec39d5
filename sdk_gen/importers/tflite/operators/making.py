"""Operators that bring in values of their own, and so work on real numbers rather than on quantised ones."""

from runtime_py import ElementType

from ....graph import Value, builder
from ....graph.builder import broadcast_to, full, move_axis, reshape
from ....graph.sizes import product
from ...onnx.operators import constants, indexing, movement
from ...onnx.operators.arguments import integers_of, lengths_of

SHAPE, RANGE = constants.Shape, constants.Range


def RANK(x: Value) -> Value:
    return x.graph.constant(x.rank)


def BROADCAST_ARGS(first: Value, second: Value) -> Value:
    like = full(first.graph, lengths_of(first, "a shape"), 0, ElementType.BOOL)
    return first.graph.constant(
        list(builder.broadcast_shape(like, tuple(lengths_of(second, "a shape")))), ElementType.INT64
    )


def FILL(shape: Value, value: Value) -> Value:
    return broadcast_to(value, lengths_of(shape, "the shape"))


def ZEROS_LIKE(x: Value) -> Value:
    return full(x.graph, x.shape, 0, x.type)


def ONE_HOT(indices: Value, depth: Value, on: Value, off: Value, *, axis: int = 0) -> Value:
    # As in ONNX before opset 11, a negative index selects nothing.
    return indexing.OneHot(
        indices, depth, builder.stack([reshape(off, ()), reshape(on, ())], 0), axis=axis, opset=9
    )


def WHERE(condition: Value) -> Value:
    return move_axis(indexing.NonZero(condition), 0, 1)


def SCATTER_ND(indices: Value, updates: Value, shape: Value) -> Value:
    return indexing.ScatterND(
        full(shape.graph, lengths_of(shape, "the shape"), 0, updates.type), indices, updates, reduction="add"
    )


def SPARSE_TO_DENSE(indices: Value, shape: Value, values: Value, default: Value) -> Value:
    places = indices if indices.rank == 2 else reshape(indices, (product(indices.shape), 1))
    return indexing.ScatterND(FILL(shape, default), places, broadcast_to(values, places.shape[:1]))


def MATRIX_SET_DIAG(x: Value, diagonal: Value) -> Value:
    spare = builder.with_length([0] * diagonal.rank, diagonal.rank - 1, x.shape[-2] - diagonal.shape[-1])
    by_row = builder.pad(diagonal, [0] * diagonal.rank, spare, full(x.graph, (), 0, x.type))
    return builder.where(builder.equal(constants.diagonal_numbers(x), 0), builder.expand_axis(by_row, -1), x)


def MATRIX_DIAG(diagonal: Value) -> Value:
    zeros = full(diagonal.graph, diagonal.shape + diagonal.shape[-1:], 0, diagonal.type)
    return MATRIX_SET_DIAG(zeros, diagonal)


def PAD(x: Value, pads: Value, filler: Value | None = None) -> Value:
    return movement.Pad(x, move_axis(pads, 0, 1), filler)


PADV2 = PAD


def SPACE_TO_BATCH_ND(x: Value, block_shape: Value, pads: Value) -> Value:
    blocks = integers_of(block_shape, "the block's shape")
    count = len(blocks)
    x = movement.Pad(x, move_axis(pads, 0, 1), None, range(1, count + 1))
    lengths, rest = [n // block for n, block in zip(x.shape[1:], blocks, strict=False)], x.shape[count + 1 :]
    split = reshape(x, (x.shape[0], *(n for pair in zip(lengths, blocks, strict=True) for n in pair), *rest))
    order = (*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), *range(2 * count + 1, split.rank))
    return reshape(builder.transpose(split, order), (x.shape[0] * product(blocks), *lengths, *rest))
