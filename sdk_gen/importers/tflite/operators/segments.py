"""Operators that sort elements into groups."""

from collections.abc import Callable, Sequence

import numpy as np

from runtime_py import ElementType
from runtime_py.catalogue import ReduceMode, ScatterMode

from ....graph import Size, Value
from ....graph.builder import (
    add,
    cast,
    expand_axis,
    full,
    is_float,
    less,
    maximum,
    reduce,
    reshape,
    scatter,
    take_range,
    where,
)
from ....graph.sizes import product
from ...onnx.operators import indexing, reductions
from ...onnx.operators.arguments import lengths_of


def _identity(mode: ScatterMode, kind: ElementType) -> float:
    limits = np.finfo(kind.dtype) if is_float(kind) else np.iinfo(kind.dtype)
    return {
        ScatterMode.ADD: 0,
        ScatterMode.MULTIPLY: 1,
        ScatterMode.MAXIMUM: limits.min,
        ScatterMode.MINIMUM: limits.max,
    }[mode]


def _combine(x: Value, segments: Value, count: Size, mode: ScatterMode) -> Value:
    """Rows of a negative segment go to a spare first row. A segment past the last is an error."""
    rest = x.shape[segments.rank :]
    empty = full(x.graph, (count + 1, product(rest)), _identity(mode, x.type), x.type)
    rows = scatter(empty, maximum(add(cast(segments, ElementType.INT64), 1), 0), x, mode)
    return reshape(take_range(rows, 0, 1, count), (count, *rest))


def _unsorted(mode: ScatterMode) -> Callable[..., Value]:
    return lambda x, segments, count: _combine(x, segments, lengths_of(count, "the count")[0], mode)


UNSORTED_SEGMENT_SUM = _unsorted(ScatterMode.ADD)
UNSORTED_SEGMENT_PROD = _unsorted(ScatterMode.MULTIPLY)
UNSORTED_SEGMENT_MAX = _unsorted(ScatterMode.MAXIMUM)
UNSORTED_SEGMENT_MIN = _unsorted(ScatterMode.MINIMUM)


def SEGMENT_SUM(x: Value, segments: Value) -> Value:
    last = maximum(reduce(segments, [0], ReduceMode.MAXIMUM), -1)
    return UNSORTED_SEGMENT_SUM(x, segments, add(last, 1))


def UNIQUE(x: Value) -> list[Value]:
    values, _, positions, _ = indexing.Unique(x, sorted=0)
    return [values, positions]


def BUCKETIZE(x: Value, *, boundaries: Sequence[float]) -> Value:
    real = expand_axis(x if is_float(x.type) else cast(x, ElementType.FLOAT32), -1)
    is_below = less(real, x.graph.constant(boundaries, real.type))
    return reductions.ReduceSum(where(is_below, full(x.graph, (), 0, ElementType.INT32), 1), [-1], keepdims=0)
