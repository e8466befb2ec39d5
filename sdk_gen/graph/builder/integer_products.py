"""Exact convolutions and matrix products of bytes that have zero points."""

from collections.abc import Sequence

from runtime_py import ElementType

from .. import ops
from ..core import Value
from ..sizes import Size, product
from .nodes import apply, cast
from .quantised import signed
from .views import broadcast_shape, broadcast_to, full, move_axis, reshape, with_rank
from .windows import Window, window_lengths

_REAL, _SUM = ElementType.FLOAT32, ElementType.INT32


def _sum_products(
    x: Value, x_zero: Value, weights: Value, zeros: Value, window: Window, shape: Sequence[Size]
) -> Value:
    channels = weights.shape[:2]
    vectors = cast(signed(zeros), _SUM), full(x.graph, (), 0, _SUM), full(x.graph, (), 1, _REAL)
    inputs = [
        signed(x),
        signed(weights),
        signed(reshape(x_zero, ())),
        *(broadcast_to(v, channels) for v in vectors),
    ]
    return apply(ops.IntegerConv(tuple(window)), inputs, shape, _SUM)


def integer_conv(
    x: Value, x_zero: Value, weights: Value, weight_zeros: Value, window: Window, groups: int
) -> Value:
    """As conv with up to two window axes, but the exact int32 sums for bytes less their zero points."""
    channels = weights.shape[0]
    x.graph.require_equal(
        x.shape[-1], weights.shape[-1] * groups, "the input must have as many channels as the weights"
    )
    grouped = reshape(weights, (groups, channels // groups, *weights.shape[1:]))
    zeros = reshape(broadcast_to(weight_zeros, [channels]), grouped.shape[:2])
    return _sum_products(
        x, x_zero, grouped, zeros, window, (x.shape[0], *window_lengths(x, window), channels)
    )


def integer_matmul(a: Value, a_zero: Value, b: Value, b_zeros: Value) -> Value:
    """Likewise for matrices, with a zero point for each column of b. Each of a batch of those is a group."""
    (rows, depth), columns = a.shape[-2:], b.shape[-1]
    a.graph.require_equal(depth, b.shape[-2], f"the inner lengths of {a!r} and {b!r} must be equal")
    if product(b.shape[:-2]) == 1:
        a, weights = with_rank(a, max(a.rank, b.rank)), reshape(move_axis(b, -1, -2), (1, columns, depth))
        zeros = reshape(b_zeros, (1, product(b_zeros.shape)))
        return _sum_products(a, a_zero, weights, zeros, (), (*a.shape[:-1], columns))
    batch = broadcast_shape(a, (*b.shape[:-2], 1, 1))[:-2]
    groups = product(batch)
    x = reshape(move_axis(broadcast_to(a, (*batch, rows, depth)), -2, 0), (rows, groups * depth))
    weights = reshape(move_axis(broadcast_to(b, (*batch, depth, columns)), -1, -2), (groups, columns, depth))
    zeros = reshape(broadcast_to(b_zeros, (*batch, 1, columns)), (groups, columns))
    sums = _sum_products(x, a_zero, weights, zeros, (), (rows, groups * columns))
    return move_axis(reshape(sums, (rows, *batch, columns)), 0, -2)
