"""Elementwise operators, activations, reductions and transforms."""

import math
from collections.abc import Callable

from runtime_py.catalogue import Function

from ....errors import UnsupportedError
from ....graph import Value, builder
from ....graph.builder import add, clamp, divide, elementwise, multiply, reshape, subtract, take_one
from ...onnx.operators import activations, linear_algebra, normalisation, reductions, signal
from ...onnx.operators import elementwise as onnx
from ...onnx.operators.arguments import integers_of

ADD, SUB, MUL, DIV, POW, ADD_N = onnx.Add, onnx.Sub, onnx.Mul, onnx.Div, onnx.Pow, onnx.Sum
MINIMUM, MAXIMUM, ABS, NEG, SIGN = onnx.Min, onnx.Max, onnx.Abs, onnx.Neg, onnx.Sign
SQRT, EXP, LOG, SIN, COS = onnx.Sqrt, onnx.Exp, onnx.Log, onnx.Sin, onnx.Cos
FLOOR, CEIL, ROUND, TANH, LOGISTIC = onnx.Floor, onnx.Ceil, onnx.Round, onnx.Tanh, onnx.Sigmoid
EQUAL, NOT_EQUAL, LESS, LESS_EQUAL = onnx.Equal, onnx.Xor, onnx.Less, onnx.LessOrEqual
GREATER, GREATER_EQUAL, SELECT_V2 = onnx.Greater, onnx.GreaterOrEqual, onnx.Where
LOGICAL_AND, LOGICAL_OR, LOGICAL_NOT, BITWISE_XOR = onnx.And, onnx.Or, onnx.Not, onnx.BitwiseXor
RELU, PRELU, LEAKY_RELU = activations.Relu, activations.PRelu, activations.LeakyRelu
ELU, HARD_SWISH, FLOOR_MOD = activations.Elu, activations.HardSwish, onnx.Mod


def CAST(x: Value) -> Value:
    return x


QUANTIZE = DEQUANTIZE = DENSIFY = CAST


def RELU6(x: Value) -> Value:
    return clamp(x, 0, 6)


def RELU_N1_TO_1(x: Value) -> Value:
    return clamp(x, -1, 1)


def RELU_0_TO_1(x: Value) -> Value:
    return clamp(x, 0, 1)


def apply_activation(x: Value, number: int) -> Value:
    functions: list[Callable[[Value], Value]] = [CAST, RELU, RELU_N1_TO_1, RELU6, TANH]
    if number not in range(len(functions)):
        raise UnsupportedError(f"with fused activation {number}")
    return functions[number](x)


def GELU(x: Value, *, approximate: bool = False) -> Value:
    return activations.Gelu(x, approximate="tanh" if approximate else "none")


def SQUARE(x: Value) -> Value:
    return multiply(x, x)


def SQUARED_DIFFERENCE(a: Value, b: Value) -> Value:
    return SQUARE(subtract(a, b))


def RSQRT(x: Value) -> Value:
    return divide(1, SQRT(x))


def FLOOR_DIV(a: Value, b: Value) -> Value:
    return FLOOR(divide(a, b)) if builder.is_float(a.type) else divide(subtract(a, FLOOR_MOD(a, b)), b)


def _has_minus_sign(x: Value) -> Value:
    """The reciprocal shows a zero's sign."""
    return builder.less(add(x, divide(1, x)), 0)


def ATAN2(y: Value, x: Value) -> Value:
    rise, run = ABS(y), ABS(x)
    # Two zeros, or two infinities, have no quotient.
    angle = onnx.Atan(builder.where(EQUAL(rise, run), SIGN(rise), divide(rise, run)))
    angle = builder.where(_has_minus_sign(x), subtract(math.pi, angle), angle)
    return builder.where(_has_minus_sign(y), NEG(angle), angle)


def RIGHT_SHIFT(x: Value, y: Value) -> Value:
    return elementwise(Function.SHIFT_RIGHT, x, clamp(y, 0, 8 * x.type.byte_size - 1))


def SELECT(condition: Value, a: Value, b: Value) -> Value:
    """A condition of one axis picks whole rows."""
    return builder.where(reshape(condition, condition.shape + (1,) * (a.rank - condition.rank)), a, b)


def SOFTMAX(x: Value, *, beta: float = 1) -> Value:
    return builder.softmax(x if beta == 1 else multiply(x, beta), -1)


def LOG_SOFTMAX(x: Value) -> Value:
    return activations.LogSoftmax(x, opset=13)


def L2_NORMALIZATION(x: Value) -> Value:
    return divide(x, builder.maximum(reductions.ReduceL2(x, [-1]), 1e-6))


def LOCAL_RESPONSE_NORMALIZATION(x: Value, *, radius: int, bias: float, alpha: float, beta: float) -> Value:
    size = 2 * radius + 1
    return builder.move_axis(
        normalisation.LRN(builder.move_axis(x, -1, 1), size=size, alpha=alpha * size, beta=beta, bias=bias),
        1,
        -1,
    )


def _reduction(operator: Callable[..., Value]) -> Callable[..., Value]:
    return lambda x, axes, *, keep_dims=False: operator(x, axes, keepdims=keep_dims, noop_with_empty_axes=1)


SUM = _reduction(reductions.ReduceSum)
MEAN = _reduction(reductions.ReduceMean)
REDUCE_PROD = _reduction(reductions.ReduceProd)
REDUCE_MAX = REDUCE_ANY = _reduction(reductions.ReduceMax)
REDUCE_MIN = REDUCE_ALL = _reduction(reductions.ReduceMin)
CUMSUM = reductions.CumSum


def ARG_MAX(x: Value, axis: Value) -> Value:
    return reductions.ArgMax(x, axis=integers_of(axis, "the axis")[0], keepdims=0)


def ARG_MIN(x: Value, axis: Value) -> Value:
    return reductions.ArgMin(x, axis=integers_of(axis, "the axis")[0], keepdims=0)


def TOPK_V2(x: Value, k: Value) -> list[Value]:
    return reductions.TopK(x, k)


def BATCH_MATMUL(a: Value, b: Value, *, adj_x: bool = False, adj_y: bool = False) -> Value:
    return linear_algebra.Gemm(a, b, transA=adj_x, transB=adj_y)


def RFFT2D(x: Value, lengths: Value) -> Value:
    """A complex tensor is held with a last axis of two, for its real and imaginary parts."""
    rows = signal.DFT(builder.expand_axis(x, -1), take_one(lengths, 0, 1), onesided=1, opset=20)
    return signal.DFT(rows, take_one(lengths, 0, 0), -3, opset=20)


def REAL(x: Value) -> Value:
    return take_one(x, -1, 0)


def IMAG(x: Value) -> Value:
    return take_one(x, -1, 1)


def COMPLEX_ABS(x: Value) -> Value:
    return SQRT(add(SQUARE(REAL(x)), SQUARE(IMAG(x))))
