"""Converts between the integers that a quantised tensor stores and the real numbers that they stand for."""

import numpy as np

from runtime_py import ElementType
from runtime_py.tflite.reader import Record

from ...graph import Value, builder
from .records import Quantisation, element_type, quantisation_of


def lacks_scale(tensor: Record) -> bool:
    return not builder.is_float(element_type(tensor)) and not quantisation_of(tensor)


def _parameters(x: Value, quantisation: Quantisation, stored_type: ElementType) -> tuple[Value, ...]:
    vectors = np.array(quantisation.scales, np.float32), np.array(quantisation.zero_points, stored_type.dtype)
    return tuple(
        builder.along(v, quantisation.axis, x.rank) if v.shape != (1,) else builder.reshape(v, ())
        for v in map(x.graph.constant, vectors)
    )


def dequantise(x: Value, quantisation: Quantisation) -> Value:
    return builder.dequantise_linear(x, *_parameters(x, quantisation, x.type))


def store(y: Value, stored_type: ElementType, quantisation: Quantisation | None) -> Value:
    if not quantisation:
        return builder.cast(y, stored_type)
    return builder.quantise_linear(
        builder.cast(y, ElementType.FLOAT32), *_parameters(y, quantisation, stored_type)
    )
