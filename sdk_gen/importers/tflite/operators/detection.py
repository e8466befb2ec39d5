"""What detectors end in. The outputs have fixed sizes, and are zero past the last detection."""

import math
from collections.abc import Sequence

from runtime_py import ElementType
from runtime_py.catalogue import ReduceMode

from ....errors import UnsupportedError
from ....graph import Size, Value, sizes
from ....graph.builder import (
    Iteration,
    add,
    arange,
    best_positions,
    cast,
    concat,
    divide,
    expand_axis,
    full,
    less,
    less_equal,
    loop,
    maximum,
    minimum,
    move_axis,
    multiply,
    pad,
    reduce,
    reshape,
    subtract,
    suppress,
    take,
    take_along,
    take_one,
    take_range,
    where,
)
from ...onnx.operators import reductions
from ...onnx.operators.arguments import lengths_of
from ..records import flexible_options
from .arithmetic import EXP

_REAL = ElementType.FLOAT32


def _decode_boxes(encodings: Value, anchors: Value, scales: Value) -> Value:
    """From offsets to an anchor's centre and size, gives the low and the high corner."""
    offsets, centres, extents = (
        divide(take_range(encodings, 2, 0, 4), scales),
        take_range(anchors, 1, 0, 2),
        take_range(anchors, 1, 2, 2),
    )
    middles = add(multiply(take_range(offsets, 2, 0, 2), extents), centres)
    halves = multiply(multiply(EXP(take_range(offsets, 2, 2, 2)), 0.5), extents)
    return concat([subtract(middles, halves), add(middles, halves)], 2)


def _count(flags: Value) -> Value:
    return reductions.ReduceSum(cast(flags, ElementType.INT64), [0], keepdims=0)


def _overlaps(lows: Value, highs: Value, box: Value) -> Value:
    """Of every box with one: their intersection's share of their union."""
    sides = subtract(minimum(highs, take(highs, box, 0)), maximum(lows, take(lows, box, 0)))
    areas, shared = (
        reductions.ReduceProd(maximum(x, 0), [1], keepdims=0) for x in (subtract(highs, lows), sides)
    )
    return where(less(0, shared), divide(shared, subtract(add(areas, take(areas, box, 0)), shared)), 0)


def NON_MAX_SUPPRESSION_V5(
    boxes: Value, scores: Value, most: Value, iou_threshold: Value, score_threshold: Value, sigma: Value
) -> list[Value]:
    """With a positive `sigma`, each box that is taken also lowers the scores of those that it overlaps.

    Only its overlap with itself removes a box. As in LiteRT, one without area is taken again and again.
    """
    graph, zero = boxes.graph, full(boxes.graph, (), 0, _REAL)
    # One more box, which is never taken, gives even an empty list a best one.
    boxes, scores = pad(boxes, [0, 0], [1, 0], zero), pad(scores, [0], [1], add(zero, -math.inf))
    corners = take_range(boxes, 1, 0, 2), take_range(boxes, 1, 2, 2)
    lows, highs, rate = minimum(*corners), maximum(*corners), where(less(0, sigma), divide(-0.5, sigma), 0)

    def take_best(_: Size, state: Sequence[Value]) -> Iteration:
        left = where(less(score_threshold, state[0]), state[0], -math.inf)
        best = best_positions(left, 1, 0, largest=True)
        overlaps = _overlaps(lows, highs, best)
        lowered = multiply(left, EXP(multiply(multiply(rate, overlaps), overlaps)))
        left_over = where(less(overlaps, iou_threshold), lowered, -math.inf)
        return Iteration([left_over], [best, take(left, best, 0)])

    _, columns = loop(graph, lengths_of(most, "the most boxes")[0], [scores], take_best)
    taken, taken_scores = (take_one(column, 1, 0) for column in columns)
    count = minimum(*(_count(less(score_threshold, each)) for each in (scores, taken_scores)))
    is_found = less(arange(graph, taken.shape[0]), count)
    return [where(is_found, taken, 0), where(is_found, taken_scores, 0), count]


def NON_MAX_SUPPRESSION_V4(
    boxes: Value, scores: Value, most: Value, iou_threshold: Value, score_threshold: Value
) -> list[Value]:
    sigma = full(boxes.graph, (), 0, _REAL)
    taken, _, count = NON_MAX_SUPPRESSION_V5(boxes, scores, most, iou_threshold, score_threshold, sigma)
    return [taken, count]


def TFLite_Detection_PostProcess(
    encodings: Value, predictions: Value, anchors: Value, *, custom: bytes
) -> list[Value]:
    graph, options = encodings.graph, flexible_options(custom)
    most, classes, (batch, count, _) = options["max_detections"], options["num_classes"], predictions.shape
    if options["max_classes_per_detection"] != 1:
        raise UnsupportedError("with more than one class for each detection")
    boxes = _decode_boxes(
        encodings, anchors, graph.constant([options[f"{axis}_scale"] for axis in "yxhw"], _REAL)
    )
    # The classes come after the background, if there is one.
    scores = move_axis(take_range(predictions, 2, predictions.shape[2] - classes, classes), 1, 2)
    is_by_class, best_classes = (
        options.get("use_regular_nms", False),
        best_positions(scores, 1, 1, largest=True),
    )
    lists, kept = (
        (scores, options.get("detections_per_class", 100))
        if is_by_class
        else (take_along(scores, best_classes, 1), most)
    )
    order = best_positions(lists, count, 2, largest=True)
    order = where(less_equal(options["nms_score_threshold"], take_along(lists, order, 2)), order, -1)
    taken = suppress(boxes, order, full(graph, (), options["nms_iou_threshold"], _REAL), kept)

    total = lists.shape[1] * kept
    candidates = reshape(
        where(less_equal(0, taken), take_along(lists, maximum(taken, 0), 2), -float("inf")), (batch, total)
    )
    best = best_positions(candidates, sizes.minimum(most, total), 1, largest=True)
    chosen = take_along(reshape(taken, (batch, total)), best, 1)
    is_found, chosen = less_equal(0, chosen), maximum(chosen, 0)
    labels = (
        divide(best, kept) if is_by_class else take_along(reshape(best_classes, (batch, count)), chosen, 1)
    )
    results = [
        where(expand_axis(is_found, 2), take_along(boxes, expand_axis(chosen, 2), 1), 0),
        where(is_found, cast(labels, _REAL), 0),
        where(is_found, take_along(candidates, best, 1), 0),
    ]
    zero, spare = full(graph, (), 0, _REAL), most - best.shape[1]
    padded = [pad(y, [0] * y.rank, [0, spare, 0][: y.rank], zero) for y in results]
    return [*padded, reshape(reduce(cast(is_found, _REAL), [1], ReduceMode.SUM), [batch])]
