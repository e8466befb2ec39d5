"""Rounds weights to float16 or to int8."""

import numpy as np

from runtime_py.tensors import Array

from ..errors import SdkGenError

_MOST_STEPS, _LEAST_STEP = 127, 1e-18


def to_halves(weights: Array, layer: str) -> Array:
    with np.errstate(over="ignore"):
        halves = weights.astype(np.float16)
    if not np.array_equal(np.isinf(halves), np.isinf(weights)):
        largest = np.abs(weights[np.isfinite(weights)]).max()
        raise SdkGenError(
            f"layer {layer!r} has a weight of {largest:g}, which overflows float16; keep it in float (--keep-float)"
        )
    return halves


def steps_for(weights: Array, axes: tuple[int, ...]) -> Array:
    """The step that just spans the weights along these axes."""
    steps = np.abs(weights).max(axes, keepdims=True, initial=0) / np.float32(_MOST_STEPS)
    # A dead channel needs a step too, and a fine one, since its bias is counted in those.
    least = max(steps.max(initial=0) * 2.0**-24, _LEAST_STEP)
    return np.asarray(np.maximum(steps, least), np.float32)


def round_rows(weights: Array, steps: Array) -> Array:
    return np.rint(weights / steps).astype(np.int8)


def round_filters(filters: Array, steps: Array) -> Array:
    """Neighbouring pixels are alike, so the errors of a window's taps are made to cancel.

    Where they add up to whole steps, the taps that were nearest to a tie are rounded the other way.
    """
    if filters.size == len(filters) * filters.shape[-1]:
        return round_rows(filters, steps)
    exact = (filters / steps).reshape(len(filters), -1, filters.shape[-1])
    rounded = np.rint(exact)
    errors = rounded - exact
    excess = np.rint(errors.sum(1, keepdims=True))
    ranks = np.argsort(np.argsort(-errors * np.sign(excess), 1, "stable"), 1)
    rounded -= np.sign(excess) * (ranks < np.abs(excess))
    return rounded.clip(-_MOST_STEPS, _MOST_STEPS).astype(np.int8).reshape(filters.shape)


def mean_shift(errors: Array, input_means: Array) -> Array:
    """How far errors in a convolution's filters move the mean of each output channel."""
    groups = len(input_means) // errors.shape[-1]
    by_group = errors.reshape(groups, len(errors) // groups, -1, errors.shape[-1]).sum(2)
    return np.ravel(by_group @ input_means.reshape(groups, -1, 1))
