"""Quantised operators. Most are a float operator between a dequantisation and a quantisation, which a pass joins."""

from typing import Any

from runtime_py import ElementType

from ....graph import Value, builder
from ....graph.builder import (
    add,
    along,
    arange,
    cast,
    divide,
    expand_axis,
    full,
    is_float,
    matmul,
    move_axis,
    multiply,
    normalise_axis,
    quantise,
    reshape,
    subtract,
    take,
)
from ....graph.sizes import product
from ..protos import element_type
from .arguments import Ints
from .windows import Conv, taps_in, window_of

_REAL, _WHOLE = ElementType.FLOAT32, ElementType.INT64


def _spread(parameter: Value, x: Value, axis: int, block_size: int = 0) -> Value:
    """A scale or zero point, laid out to broadcast over the tensor."""
    if product(parameter.shape) == 1:
        return reshape(parameter, ())
    axis = normalise_axis(axis, x.rank)
    if block_size:
        return take(parameter, divide(arange(x.graph, x.shape[axis]), block_size), axis)
    return along(parameter, axis, x.rank)


def QuantizeLinear(
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Value:
    kind = zero_point.type if zero_point else element_type(output_dtype or ElementType.UINT8)
    # The quotient is rounded to the stated precision, which by default is the scale's.
    stated, scale = element_type(precision or scale.type), cast(_spread(scale, x, axis, block_size), _REAL)
    if stated == _REAL and not is_float(kind):
        zero = _spread(zero_point, x, axis, block_size) if zero_point else full(x.graph, (), 0, kind)
        return builder.quantise_linear(cast(x, _REAL), scale, zero)
    steps = divide(cast(x, _REAL), scale)
    steps = cast(cast(steps, stated), _REAL) if is_float(stated) else steps
    return quantise(
        steps, zero_point and _spread(zero_point, x, axis, block_size), kind, saturates=bool(saturate)
    )


def _centred(x: Value, zero_point: Value | None, kind: ElementType) -> Value:
    return subtract(cast(x, kind), cast(zero_point, kind)) if zero_point else cast(x, kind)


def DequantizeLinear(
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    zero = _spread(_or_zero(zero_point, x), x, axis, block_size)
    real = builder.dequantise_linear(x, cast(_spread(scale, x, axis, block_size), _REAL), zero)
    return cast(real, element_type(output_dtype or scale.type))


def _or_zero(zero_point: Value | None, x: Value) -> Value:
    return zero_point or full(x.graph, (), 0, x.type)


def DynamicQuantizeLinear(x: Value) -> list[Value]:
    scale, depth = builder.byte_range(x)
    zero_point = builder.quantise_linear(depth, scale, full(x.graph, (), 0, ElementType.UINT8))
    return [builder.quantise_linear(x, scale, zero_point), scale, zero_point]


def _by_row(parameter: Value) -> Value:
    return expand_axis(parameter, 1) if parameter.rank == 1 and parameter.shape != (1,) else parameter


def MatMulInteger(a: Value, b: Value, a_zero: Value | None = None, b_zero: Value | None = None) -> Value:
    if 1 in (a.rank, b.rank):
        return builder.as_matrices(lambda left, right: MatMulInteger(left, right, a_zero, b_zero), a, b)
    if product(_or_zero(a_zero, a).shape) == 1:
        return builder.integer_matmul(a, _or_zero(a_zero, a), b, _or_zero(b_zero, b))
    return cast(
        matmul(_centred(a, a_zero and _by_row(a_zero), _WHOLE), _centred(b, b_zero, _WHOLE)),
        ElementType.INT32,
    )


def ConvInteger(
    x: Value,
    w: Value,
    x_zero: Value | None = None,
    w_zero: Value | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    window = window_of(x.shape[2:], taps_in(w, kernel_shape), auto_pad, pads, strides, dilations)
    image, weights = move_axis(x, 1, -1), move_axis(w, 1, -1)
    if len(window) <= 2 and group > 0:
        sums = builder.integer_conv(image, _or_zero(x_zero, x), weights, _or_zero(w_zero, w), window, group)
    else:
        operands = (
            _centred(image, x_zero, _WHOLE),
            _centred(weights, w_zero and _spread(w_zero, w, 0), _WHOLE),
        )
        sums = cast(builder.conv(*operands, None, window, group), ElementType.INT32)
    return move_axis(sums, -1, 1)


def _are_constant(*values: Value | None) -> bool:
    return all(x.data is not None for x in values if x)


def _rescaled(sums: Value, first: Value, second: Value, scale: Value, zero_point: Value) -> Value:
    factor = divide(multiply(cast(first, _REAL), cast(second, _REAL)), cast(scale, _REAL))
    return quantise(multiply(cast(sums, _REAL), factor), zero_point, zero_point.type)


def QLinearMatMul(
    a: Value,
    a_scale: Value,
    a_zero: Value,
    b: Value,
    b_scale: Value,
    b_zero: Value,
    scale: Value,
    zero: Value,
) -> Value:
    if 1 in (a.rank, b.rank):
        return builder.as_matrices(
            lambda left, right: QLinearMatMul(left, a_scale, a_zero, right, b_scale, b_zero, scale, zero),
            a,
            b,
        )
    are_plain = a.type in builder.BYTES and b.type in builder.BYTES and b_scale.rank < 2
    if (
        are_plain
        and _are_constant(a_scale, a_zero, b, b_scale, b_zero)
        and product(a_scale.shape) == product(scale.shape) == 1
    ):
        operands = (
            DequantizeLinear(a, cast(a_scale, _REAL), a_zero),
            DequantizeLinear(b, cast(b_scale, _REAL), b_zero, axis=-1),
        )
        return QuantizeLinear(matmul(*operands), cast(scale, _REAL), zero)
    if is_float(a.type) or is_float(b.type):
        sums = matmul(_centred(a, _by_row(a_zero), _REAL), _centred(b, b_zero, _REAL))
    else:
        sums = MatMulInteger(a, b, a_zero, b_zero)
    return _rescaled(sums, _by_row(a_scale), b_scale, _by_row(scale), _by_row(zero))


def QLinearConv(
    x: Value,
    x_scale: Value,
    x_zero: Value,
    w: Value,
    w_scale: Value,
    w_zero: Value,
    scale: Value,
    zero: Value,
    bias: Value | None = None,
    **window: Any,
) -> Value:
    if _are_constant(x_scale, x_zero, w, w_scale, w_zero, bias):
        offsets = bias and multiply(cast(bias, _REAL), multiply(x_scale, w_scale))
        operands = DequantizeLinear(x, x_scale, x_zero), DequantizeLinear(w, w_scale, w_zero, axis=0), offsets
        return QuantizeLinear(Conv(*operands, **window), scale, zero)
    sums = ConvInteger(x, w, x_zero, w_zero, **window)
    sums = add(sums, along(bias, 1, sums.rank)) if bias else sums
    return _rescaled(sums, x_scale, _spread(w_scale, sums, 1), scale, zero)
