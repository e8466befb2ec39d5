"""How closely an answer can honestly be asked to match, given the same one from other modes of its runtime."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..enums import element_type_of
from ..kernels.casting import NARROW_FLOATS, cast
from ..tensors import Array

SHARE_OF_RANGE = 1e-4
MODE_GAP_FACTOR = 4
NARROW_FLOAT_STEPS = 2
QUANTISED_GAP_FACTOR, QUANTISED_STEPS = 2, 3
# onnxruntime's sigmoid is accurate to two float32 steps of 1, however small its result is.
SIGMOID_FLOOR = 2**-22


@dataclass(frozen=True)
class Traits:
    """What a tensor's tolerance depends on, beside its values."""

    is_quantised: bool = False  # Its values, or those that it comes from, were rounded to integers.
    step: float = 0  # How far apart its values are, if they are evenly spaced.
    ends_in_sigmoid: bool = False


def tolerances_for(expected: Array, others: Sequence[Array], traits: Traits) -> tuple[float, float]:
    """For the largest error, and for the mean one.

    Quantised layers can turn one rounding into a large error in a few elements, which the mean hardly feels.
    """
    gaps = [_gaps(expected, other) for other in others if other.shape == expected.shape and expected.size]
    largest = max((float(gap.max()) for gap in gaps), default=0)
    floor = max(float_tolerance(expected), SIGMOID_FLOOR * traits.ends_in_sigmoid)
    if not traits.is_quantised:
        tolerance = max(floor, MODE_GAP_FACTOR * largest * _is_float(expected))
        return tolerance, tolerance
    floor = max(floor, QUANTISED_STEPS * traits.step)
    mean = max((float(gap.mean()) for gap in gaps), default=0)
    return max(floor, QUANTISED_GAP_FACTOR * largest), max(floor, QUANTISED_GAP_FACTOR * mean)


def float_tolerance(expected: Array, share: float = SHARE_OF_RANGE) -> float:
    """The range reaches to zero, since rounding errors grow with the values and not with their spread."""
    if not share or not _is_float(expected):
        return 0
    if narrow := NARROW_FLOATS.get(element_type_of(expected.dtype)):
        share = max(share, NARROW_FLOAT_STEPS * 2.0**-narrow.mantissa_bits)
    values = as_numbers(expected)
    finite = values[np.isfinite(values)]
    return share * (float(finite.max(initial=0)) - float(finite.min(initial=0)))


def as_numbers(array: Array) -> Array:
    """Without ml_dtypes, an array of bfloat16 or float8 holds only their bits."""
    if element_type_of(array.dtype) not in NARROW_FLOATS:
        return array
    wide = np.empty(array.shape, np.float64)
    cast(wide, array, saturates=False)
    return wide


def _is_float(array: Array) -> bool:
    return "FLOAT" in element_type_of(array.dtype).name


def _gaps(expected: Array, other: Array) -> Array:
    if expected.dtype == object:
        return np.zeros(1)
    with np.errstate(invalid="ignore"):
        gaps: Array = np.abs(as_numbers(expected).astype(np.float64) - as_numbers(other))
    return np.nan_to_num(gaps, posinf=0)
