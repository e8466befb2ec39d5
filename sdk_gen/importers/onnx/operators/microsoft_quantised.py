"""onnxruntime's own quantised operators. Each is spelt out in standard ones, for the passes to rejoin."""

from collections.abc import Callable
from typing import Any

from runtime_py import ElementType
from runtime_py.catalogue import Function, ReduceMode

from ....errors import UnsupportedError
from ....graph import Size, Value
from ....graph.builder import (
    add,
    along,
    arange,
    cast,
    elementwise,
    expand_axis,
    is_float,
    less,
    matmul,
    move_axis,
    multiply,
    reduce,
    reshape,
    subtract,
    take_one,
    take_range,
    where,
)
from ....graph.sizes import divide_up, product
from . import quantisation
from .activations import LeakyRelu, Softmax
from .elementwise import Sigmoid
from .linear_algebra import Gemm
from .microsoft_attention import self_attention
from .microsoft_normalisation import EmbedLayerNormalization
from .movement import Concat, Split
from .recurrent import Product, lstm
from .windows import AveragePool, GlobalAveragePool, MaxPool

DOMAIN = "com.microsoft"

_REAL = ElementType.FLOAT32


def QuantizeLinear(x: Value, scale: Value, zero: Value | None = None, *, axis: int = 1) -> Value:
    return quantisation.QuantizeLinear(x, scale, zero, axis=axis)


def DequantizeLinear(x: Value, scale: Value, zero: Value | None = None, *, axis: int = 1) -> Value:
    return quantisation.DequantizeLinear(x, scale, zero, axis=axis)


def _stored_like(x: Value, y: Value, scale: Value, zero: Value | None = None) -> Value:
    return quantisation.QuantizeLinear(y, scale, zero, output_dtype=x.type)


def _unary(operator: Callable[..., Value]) -> Callable[..., Value]:
    def quantised(
        x: Value,
        x_scale: Value,
        x_zero: Value | None,
        scale: Value,
        zero: Value | None = None,
        **attributes: Any,
    ) -> Value:
        return _stored_like(x, operator(DequantizeLinear(x, x_scale, x_zero), **attributes), scale, zero)

    return quantised


def _binary(operator: Callable[[Value, Value], Value]) -> Callable[..., Value]:
    def quantised(
        a: Value,
        a_scale: Value,
        a_zero: Value | None,
        b: Value,
        b_scale: Value,
        b_zero: Value | None,
        scale: Value,
        zero: Value | None = None,
    ) -> Value:
        y = operator(DequantizeLinear(a, a_scale, a_zero), DequantizeLinear(b, b_scale, b_zero))
        return _stored_like(a, y, scale, zero)

    return quantised


def _in_either_layout(operator: Callable[..., Value]) -> Callable[..., Value]:
    def laid_out(x: Value, *others: Value | None, channels_last: int = 0, **attributes: Any) -> Value:
        axis = -1 if channels_last else 1
        return move_axis(operator(move_axis(x, axis, 1), *others, **attributes), 1, axis)

    return laid_out


QLinearAdd = _binary(add)
QLinearMul = _binary(multiply)
QLinearSigmoid = _unary(Sigmoid)
QLinearLeakyRelu = _unary(LeakyRelu)
QLinearAveragePool = _in_either_layout(_unary(AveragePool))
QLinearGlobalAveragePool = _in_either_layout(_unary(GlobalAveragePool))
QLinearConv = _in_either_layout(quantisation.QLinearConv)


def NhwcMaxPool(x: Value, **window: Any) -> Value:
    return move_axis(MaxPool(move_axis(x, -1, 1), output_count=1, **window)[0], 1, -1)


def QLinearSoftmax(*inputs: Value | None, axis: int = -1, opset: int) -> Value:
    """Here `opset` is an attribute, which says whose Softmax this stands for."""
    return _unary(Softmax)(*inputs, axis=axis, opset=opset)


def QLinearWhere(condition: Value, *operands: Value | None) -> Value:
    return _binary(lambda a, b: where(condition, a, b))(*operands)


def QLinearConcat(scale: Value, zero: Value, *triples: Value, axis: int) -> Value:
    """Each part is rescaled by itself, so that only stored values are joined."""
    parts = zip(triples[::3], triples[1::3], triples[2::3], strict=True)
    return Concat(*(QuantizeLinear(DequantizeLinear(*part), scale, zero) for part in parts), axis=axis)


def QGemm(
    a: Value,
    a_scale: Value,
    a_zero: Value,
    b: Value,
    b_scale: Value,
    b_zero: Value,
    c: Value | None = None,
    scale: Value | None = None,
    zero: Value | None = None,
    *,
    alpha: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    """`c` is in the steps of the integer sums. Without a scale of its own, the result is float."""
    operands = DequantizeLinear(a, a_scale, a_zero), DequantizeLinear(b, b_scale, b_zero, axis=1 - transB)
    bias = c and multiply(cast(c, _REAL), multiply(a_scale, b_scale))
    y = Gemm(*operands, bias, alpha=alpha, beta=alpha, transA=transA, transB=transB)
    return _stored_like(a, y, scale, zero) if scale else y


def MatMulIntegerToFloat(
    a: Value,
    b: Value,
    a_scale: Value,
    b_scale: Value,
    a_zero: Value | None = None,
    b_zero: Value | None = None,
    bias: Value | None = None,
) -> Value:
    sums = quantisation.MatMulInteger(a, b, a_zero, b_zero)
    y = multiply(cast(sums, a_scale.type), multiply(a_scale, b_scale))
    return add(y, bias) if bias else y


def DynamicQuantizeMatMul(
    a: Value, b: Value, b_scale: Value, b_zero: Value | None = None, bias: Value | None = None
) -> Value:
    stored, a_scale, a_zero = quantisation.DynamicQuantizeLinear(a)
    return MatMulIntegerToFloat(stored, b, a_scale, b_scale, a_zero, b_zero, bias)


def _dynamic_product(*weights_scales_and_zeros: Value) -> Product:
    return lambda x, direction: DynamicQuantizeMatMul(
        x, *(take_one(each, 0, direction) for each in weights_scales_and_zeros)
    )


def DynamicQuantizeLSTM(
    x: Value,
    w: Value,
    r: Value,
    b: Value | None,
    lengths: Value | None,
    h: Value | None,
    c: Value | None,
    peepholes: Value | None,
    w_scale: Value,
    w_zero: Value,
    r_scale: Value,
    r_zero: Value,
    **attributes: Any,
) -> list[Value]:
    """Its weights are the transposes of LSTM's."""
    if lengths:
        # What lies past the longest sequence must not widen the range that is quantised.
        longest = reduce(cast(lengths, ElementType.INT64), [0], ReduceMode.MAXIMUM)
        x = where(less(along(arange(x.graph, x.shape[0]), 0, 3), longest), x, 0)
    products = _dynamic_product(w, w_scale, w_zero), _dynamic_product(r, r_scale, r_zero)
    return lstm(x, *products, r.shape[1], b, lengths, h, c, peepholes, **attributes)


def QAttention(
    x: Value,
    weights: Value,
    bias: Value,
    x_scale: Value,
    weight_scale: Value,
    mask: Value | None = None,
    x_zero: Value | None = None,
    weight_zero: Value | None = None,
    past: Value | None = None,
    *,
    output_count: int,
    **attributes: Any,
) -> list[Value]:
    projected = MatMulIntegerToFloat(x, weights, x_scale, weight_scale, x_zero, weight_zero, bias)
    thirds = Split(projected, axis=2, output_count=3)
    return self_attention(thirds, None, mask, past, output_count=output_count, **attributes)


def QEmbedLayerNormalization(
    input_ids: Value, segment_ids: Value | None, *given: Value, **attributes: Any
) -> list[Value]:
    """After the five tables of EmbedLayerNormalization come its mask, their scales and their zero points."""
    tables, mask, scales, zeros = given[:5], given[5], given[6:11], given[11:]
    words, positions, segments, gamma, beta = (
        x and DequantizeLinear(x, *rest) for x, *rest in zip(tables, scales, zeros, strict=True)
    )
    return EmbedLayerNormalization(
        input_ids, segment_ids, words, positions, segments, gamma, beta, mask, **attributes
    )


def _unpacked(packed: Value, bits: int, rows: int, count: Size) -> Value:
    """The first `count` fields of each row of bytes. A byte's low bits come first."""
    shifts = packed.graph.constant(list(range(0, 8, bits)), packed.type)
    shifted = elementwise(Function.SHIFT_RIGHT, expand_axis(packed, -1), shifts)
    fields = elementwise(Function.BIT_AND, shifted, 2**bits - 1)
    return take_range(reshape(fields, (rows, product(fields.shape) // rows)), 1, 0, count)


def MatMulNBits(
    a: Value,
    b: Value,
    scales: Value,
    zeros: Value | None = None,
    groups: Value | None = None,
    bias: Value | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
) -> Value:
    """`accuracy_level` allows a runtime to round `a`, which this does not do."""
    if groups or bits not in (2, 4, 8):
        raise UnsupportedError("with group indices" if groups else f"with {bits} bits")
    blocks = divide_up(K, block_size)
    steps, scales = _unpacked(b, bits, N, K), reshape(scales, (N, blocks))
    if zeros:
        zeros = reshape(zeros, scales.shape) if is_float(zeros.type) else _unpacked(zeros, bits, N, blocks)
    else:
        steps = subtract(cast(steps, ElementType.INT32), 2 ** (bits - 1))
    y = matmul(a, move_axis(quantisation.DequantizeLinear(steps, scales, zeros, block_size=block_size), 0, 1))
    return add(y, bias) if bias else y
