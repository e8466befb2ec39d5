"""Elementwise functions, reductions and matrix products."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from runtime_py import ElementType, catalogue
from runtime_py.catalogue import Function, ReduceMode, Term

from ...errors import UnsupportedError
from .. import ops
from ..core import Graph, Value
from ..sizes import Size, Symbolic, is_at_least, product
from .nodes import apply, cast, compute_type, is_float, narrow, require_same_type, widen
from .views import (
    broadcast_shape,
    broadcast_to,
    expand_axis,
    move_axis,
    normalise_axis,
    reshape,
    retype,
    with_rank,
)

Operand = Value | float | Size
_COMPARISONS = (Function.EQUAL, Function.LESS, Function.LESS_EQUAL)


def elementwise(function: Function, *operands: Operand) -> Value:
    """A plain number takes the type of the values beside it. SELECT's condition may have any type."""
    values = [x for x in operands if isinstance(x, Value)]
    typed = [x for x in operands[function == Function.SELECT :] if isinstance(x, Value)]
    require_same_type(typed)
    graph, element_type = values[0].graph, typed[0].type
    if element_type == ElementType.STRING and function in (Function.EQUAL, Function.SELECT):
        result = elementwise(function, *(retype(x, ElementType.INT64) if x in typed else x for x in values))
        return retype(result, element_type) if function == Function.SELECT else result
    wide = compute_type(element_type)
    if element_type == ElementType.BOOL and any(x.holds_sizes for x in values):
        wide = ElementType.INT64
    if wide not in function.types:
        raise UnsupportedError(f"on {element_type.name.lower()} values")
    inputs = [
        cast(
            x
            if isinstance(x, Value)
            else graph.constant(x, ElementType.INT64 if isinstance(x, Symbolic) else wide),
            wide,
        )
        for x in operands
    ]
    shape = broadcast_shape(inputs[0], *(x.shape for x in inputs[1:]))
    op = ops.Elementwise((Term(function, tuple(range(len(inputs)))),))
    result = apply(op, [with_rank(x, len(shape)) for x in inputs], shape)
    return narrow(result, ElementType.BOOL if function in _COMPARISONS else element_type)


add = partial(elementwise, Function.ADD)
subtract = partial(elementwise, Function.SUBTRACT)
multiply = partial(elementwise, Function.MULTIPLY)
divide = partial(elementwise, Function.DIVIDE)
minimum = partial(elementwise, Function.MINIMUM)
maximum = partial(elementwise, Function.MAXIMUM)
clamp = partial(elementwise, Function.CLAMP)
equal = partial(elementwise, Function.EQUAL)
less = partial(elementwise, Function.LESS)
less_equal = partial(elementwise, Function.LESS_EQUAL)
where = partial(elementwise, Function.SELECT)


def quantise(
    steps: Value, zero_point: Value | None, element_type: ElementType, *, saturates: bool = True
) -> Value:
    """Stores float32 values that have been divided by their scale. Ties round to even."""
    rounded = steps if is_float(element_type) else elementwise(Function.ROUND, steps)
    shifted = add(rounded, cast(zero_point, steps.type)) if zero_point else rounded
    if not is_float(element_type):
        shifted = clamp(shifted, np.iinfo(element_type.dtype).min, np.iinfo(element_type.dtype).max)
    return cast(shifted, element_type, saturates=saturates)


def reduce(x: Value, axes: Sequence[int], mode: ReduceMode) -> Value:
    """The axes stay, with length 1."""
    axes = tuple(sorted({normalise_axis(axis, x.rank) for axis in axes}))
    if not axes:
        return x
    shape = [1 if axis in axes else length for axis, length in enumerate(x.shape)]
    result = apply(ops.Reduce(axes, mode), [widen(x)], shape)
    may_be_empty = not all(is_at_least(x.shape[axis], 1) for axis in axes)
    if (
        may_be_empty
        and mode in (ReduceMode.MAXIMUM, ReduceMode.MINIMUM)
        and result.type != x.type
        and not is_float(x.type)
    ):
        # The extreme of nothing is the end of the narrow type's range, not the wide one's.
        limits = None if x.type == ElementType.BOOL else np.iinfo(x.type.dtype)
        result = clamp(result, limits.min if limits else 0, limits.max if limits else 1)
    return narrow(result, x.type)


def softmax(x: Value, axis: int) -> Value:
    wide, axis = widen(x), normalise_axis(axis, x.rank)
    if wide.type == ElementType.FLOAT32:
        return narrow(apply(ops.Softmax(axis), [wide], x.shape), x.type)
    powers = elementwise(Function.EXP, subtract(x, reduce(x, [axis], ReduceMode.MAXIMUM)))
    return divide(powers, reduce(powers, [axis], ReduceMode.SUM))


def log_sum_exp_of_shifted(x: Value, axes: Sequence[int]) -> Value:
    """For values whose largest is zero. Leaving that term's 1 out of the sum keeps a result near zero precise."""
    is_largest = equal(x, 0)
    terms = cast(is_largest, x.type), where(is_largest, 0, elementwise(Function.EXP, x))
    ties, others = (reduce(y, axes, ReduceMode.SUM) for y in terms)
    return elementwise(Function.LOG1P, add(subtract(ties, 1), others))


def around_axis(x: Value, axis: int) -> Value:
    """As [outer][axis][inner]."""
    return reshape(x, (product(x.shape[:axis]), x.shape[axis], product(x.shape[axis + 1 :])))


def cumulate(x: Value, axis: int, *, multiplies: bool = False) -> Value:
    rows = around_axis(widen(x), axis)
    return narrow(
        reshape(apply(ops.Call(catalogue.SCAN, 1, (int(multiplies),)), [rows], rows.shape), x.shape), x.type
    )


def matmul(a: Value, b: Value) -> Value:
    """With numpy's rules. A constant float32 matrix on either side becomes a convolution's packed weights."""
    require_same_type([a, b])
    return narrow(as_matrices(_multiply_matrices, widen(a), widen(b)), a.type)


def as_matrices(multiply: Callable[[Value, Value], Value], a: Value, b: Value) -> Value:
    """A vector is a row on the left and a column on the right, and the product then loses that axis."""
    left, right = (expand_axis(x, axis) if x.rank == 1 else x for x, axis in ((a, 0), (b, 1)))
    a.graph.require_equal(
        left.shape[-1], right.shape[-2], f"the inner lengths of {a!r} and {b!r} must be equal"
    )
    y = multiply(left, right)
    return reshape(y, (*y.shape[:-2], *y.shape[-2:-1] * (a.rank > 1), *y.shape[-1:] * (b.rank > 1)))


def _multiply_matrices(a: Value, b: Value) -> Value:
    left, right = (with_rank(x, max(a.rank, b.rank)) for x in (a, b))
    if _is_weights(right):
        return _apply_weights(left, move_axis(right, -1, -2))
    if _is_weights(left):
        return move_axis(_apply_weights(move_axis(right, -1, -2), left), -1, -2)
    return _multiply_batches(left, right)


def _is_weights(x: Value) -> bool:
    return (
        x.data is not None and x.type == ElementType.FLOAT32 and all(length == 1 for length in x.shape[:-2])
    )


def _apply_weights(x: Value, rows: Value) -> Value:
    weights = reshape(rows, rows.shape[-2:])
    if x.data is not None:
        return _multiply_batches(x, move_axis(rows, -1, -2))
    bias = broadcast_to(x.graph.constant(0, x.type), weights.shape[:1])
    return apply(ops.Conv(()), [x, weights, bias], (*x.shape[:-1], weights.shape[0]))


def _multiply_batches(left: Value, right: Value) -> Value:
    (rows, depth), columns = left.shape[-2:], right.shape[-1]
    batch = broadcast_shape(left, (*right.shape[:-2], 1, 1))[:-2]
    pair = (product(batch[:-1]), product(batch[-1:]))
    operands = [
        reshape(broadcast_to(x, (*batch, *last)), (*pair, *last))
        for x, last in ((left, (rows, depth)), (right, (depth, columns)))
    ]
    return reshape(
        apply(ops.Call(catalogue.MATMUL, 2), operands, (*pair, rows, columns)), (*batch, rows, columns)
    )


def random(graph: Graph, shape: Sequence[Size], seed: int) -> Value:
    """float32, uniform in [0, 1). The serial keeps two such nodes from looking the same."""
    call = ops.Call(catalogue.RANDOM, 0, ((seed + graph.next_serial()) % 2**31,))
    return reshape(graph.add_node(call, [], (product(shape),), ElementType.FLOAT32), shape)
