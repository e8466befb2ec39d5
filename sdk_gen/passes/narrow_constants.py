"""Keeps float constants that fit in fewer bits that small, in the file and in memory."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from runtime_py import ElementType, catalogue
from runtime_py.tensors import Array

from ..graph import Node, Value, builder, ops
from ..graph.folding import compact
from ..graph.sizes import product

# A smaller constant is not worth a step to widen it.
_FEWEST_ELEMENTS = 1024


class WholeNumbers(NamedTuple):
    """A constant as steps * (numbers - zero_points), where the numbers are int8."""

    numbers: Array
    steps: Array
    zero_points: Array


def as_whole_numbers(x: Value, shared_axes: Iterable[int]) -> WholeNumbers | None:
    """With one step along those axes. A zero point is zero unless the numbers need another to fit."""
    if x.data is None or x.steps is None or not x.data.size:
        return None
    axes = tuple(shared_axes)
    steps = x.steps.max(axes, keepdims=True)
    steps = np.where(steps > 0, steps, np.float32(1))
    with np.errstate(all="ignore"):
        quotients = x.data / steps
        numbers = np.rint(quotients)
        lowest, highest = numbers.min(axes, keepdims=True), numbers.max(axes, keepdims=True)
        zero_points = np.maximum(-128 - lowest, 0) + np.minimum(127 - highest, 0)
        fits = np.all(highest - lowest <= 255) and np.all((zero_points >= -128) & (zero_points <= 127))
        # Relative, since a value with a far smaller step of its own is not zero.
        if not fits or not np.allclose(quotients, numbers, rtol=1e-6, atol=0):
            return None
    return WholeNumbers(np.asarray(numbers + zero_points).astype(np.int8), steps, zero_points.astype(np.int8))


def narrowed(x: Value, shared_axes: Iterable[int]) -> tuple[Array, Array | None] | None:
    """The constant as int8 and its steps, or as float16, if that loses nothing."""
    if (whole := as_whole_numbers(x, shared_axes)) and not whole.zero_points.any():
        return whole.numbers, whole.steps
    if x.data is None or not x.is_half:
        return None
    with np.errstate(over="ignore"):
        halves = x.data.astype(np.float16)
    return (halves, None) if np.array_equal(halves, x.data) else None


def _widen(x: Value, scales: Value) -> Value:
    """Unlike the builder, this does not fold a constant."""
    graph, rows = x.graph, (product(x.shape[:-1]), x.shape[-1])
    operands = [builder.reshape(builder.broadcast_to(each, x.shape), rows) for each in (x, scales)]
    zero = graph.constant([0], ElementType.INT8)
    return builder.reshape(
        graph.add_node(ops.Call(catalogue.DEQUANTISE, 3), [*operands, zero], rows, ElementType.FLOAT32),
        x.shape,
    )


def _is_large(x: Value) -> bool:
    return (
        x.data is not None and (x.is_half or x.steps is not None) and compact(x.data).size >= _FEWEST_ELEMENTS
    )


def gather_before_widening(node: Node) -> Value | None:
    """An embedding table is never widened whole."""
    match node.op, node.inputs:
        case ops.Call(catalogue.GATHER), [table, indices] if _is_large(table) and (
            small := narrowed(table, [2])
        ):
            graph, (numbers, steps) = table.graph, small
            rows = builder.apply(node.op, [graph.constant(numbers), indices], node.output.shape)
            if steps is None:
                return _widen(rows, graph.constant(1, table.type))
            is_by_rows = isinstance(indices.op, ops.Broadcast) and indices.operands[0].shape[2] == 1
            places = builder.take_range(indices, 2, 0, 1) if is_by_rows else indices
            scales = builder.broadcast_to(graph.constant(steps), (*steps.shape[:2], places.shape[2]))
            return _widen(rows, builder.apply(node.op, [scales, places], places.shape))
    return None


def _widened_at_run_time(x: Value) -> Value:
    if not _is_large(x):
        return x
    assert x.data is not None
    once = x
    for axis, length in enumerate(compact(x.data).shape):
        once = builder.take_range(once, axis, 0, length)
    for shared_axes in (range(x.rank - 1), [x.rank - 1]):
        if small := narrowed(once, shared_axes):
            numbers, steps = small
            scales = x.graph.constant(1 if steps is None else steps, x.type)
            return builder.broadcast_to(_widen(x.graph.constant(numbers), scales), x.shape)
    return x


def widen_operands(node: Node) -> Value | None:
    if (
        not isinstance(node.op, ops.Call | ops.Concat)
        or (inputs := list(map(_widened_at_run_time, node.inputs))) == node.inputs
    ):
        return None
    return builder.apply(node.op, inputs, node.output.shape, node.output.type)


RULES = (gather_before_widening, widen_operands)
