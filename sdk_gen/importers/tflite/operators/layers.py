"""Convolution, dense layers, pooling and resizing. Images are channels-last, as the graph's are."""

import struct
from collections.abc import Sequence
from dataclasses import replace

from runtime_py import ElementType
from runtime_py.catalogue import PoolMode

from ....errors import UnsupportedError
from ....graph import Size, Value, builder
from ....graph.builder import add, conv, move_axis, pool, reshape
from ....graph.ops import WindowAxis
from ....graph.sizes import product
from ...onnx.operators import resizing
from ...onnx.operators.arguments import fixed, lengths_of
from ...onnx.operators.windows import window_of
from .arithmetic import FLOOR, SQRT, SQUARE

_SAME = 0


def _window(
    lengths: Sequence[Size],
    taps: Sequence[Size],
    padding: int,
    strides: Sequence[int],
    dilations: Sequence[int] = (),
) -> list[WindowAxis]:
    sizes = [fixed(length, "the window's size") for length in taps]
    return window_of(
        tuple(lengths), sizes, "SAME_UPPER" if padding == _SAME else "VALID", (), strides, dilations
    )


def CONV_2D(
    x: Value,
    weights: Value,
    bias: Value | None = None,
    *,
    padding: int,
    stride_h: int,
    stride_w: int,
    dilation_h_factor: int,
    dilation_w_factor: int,
) -> Value:
    window = _window(
        x.shape[1:3],
        weights.shape[1:3],
        padding,
        (stride_h, stride_w),
        (dilation_h_factor, dilation_w_factor),
    )
    return conv(x, weights, bias, window, fixed(x.shape[3] // weights.shape[3], "the number of channels"))


def DEPTHWISE_CONV_2D(
    x: Value,
    weights: Value,
    bias: Value | None = None,
    *,
    padding: int,
    stride_h: int,
    stride_w: int,
    dilation_h_factor: int,
    dilation_w_factor: int,
) -> Value:
    window = _window(
        x.shape[1:3],
        weights.shape[1:3],
        padding,
        (stride_h, stride_w),
        (dilation_h_factor, dilation_w_factor),
    )
    return conv(
        x, builder.transpose(weights, (3, 1, 2, 0)), bias, window, fixed(x.shape[3], "the number of channels")
    )


def CONV_3D(
    x: Value,
    weights: Value,
    bias: Value | None = None,
    *,
    padding: int,
    stride_d: int,
    stride_h: int,
    stride_w: int,
    dilation_d_factor: int,
    dilation_h_factor: int,
    dilation_w_factor: int,
) -> Value:
    dilations = dilation_d_factor, dilation_h_factor, dilation_w_factor
    window = _window(x.shape[1:4], weights.shape[:3], padding, (stride_d, stride_h, stride_w), dilations)
    return conv(x, move_axis(weights, -1, 0), bias, window)


def _transposed(
    x: Value,
    weights: Value,
    bias: Value | None,
    lengths: Sequence[Size],
    padding: int,
    strides: Sequence[int],
    dilations: Sequence[int] = (),
) -> Value:
    """The window is that of the convolution which would lead from the output back to the input."""
    window = [
        replace(
            axis, after=(given - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1 - axis.before - wanted
        )
        for axis, given, wanted in zip(
            _window(lengths, weights.shape[1:-1], padding, strides, dilations),
            x.shape[1:-1],
            lengths,
            strict=True,
        )
    ]
    return builder.transposed_conv(x, weights, bias, window, 1)


def TRANSPOSE_CONV(
    shape: Value,
    weights: Value,
    x: Value,
    bias: Value | None = None,
    *,
    padding: int,
    stride_h: int,
    stride_w: int,
) -> Value:
    return _transposed(x, weights, bias, lengths_of(shape, "the shape")[1:3], padding, (stride_h, stride_w))


def CONV_3D_TRANSPOSE(
    shape: Value,
    weights: Value,
    x: Value,
    bias: Value | None = None,
    *,
    padding: int,
    stride_d: int,
    stride_h: int,
    stride_w: int,
    dilation_d_factor: int,
    dilation_h_factor: int,
    dilation_w_factor: int,
) -> Value:
    lengths, strides = lengths_of(shape, "the shape")[1:4], (stride_d, stride_h, stride_w)
    dilations = dilation_d_factor, dilation_h_factor, dilation_w_factor
    return _transposed(x, move_axis(weights, 3, 0), bias, lengths, padding, strides, dilations)


def Convolution2DTransposeBias(x: Value, weights: Value, bias: Value, *, custom: bytes) -> Value:
    """MediaPipe's. Its options are a C struct, in which the kinds of padding are numbered from 1."""
    padding, stride_w, stride_h = struct.unpack_from("<3i", custom)
    axes = zip(x.shape[1:3], weights.shape[1:3], (stride_h, stride_w), strict=True)
    lengths = [n * stride if padding == 1 else (n - 1) * stride + taps for n, taps, stride in axes]
    return _transposed(x, weights, bias, lengths, padding - 1, (stride_h, stride_w))


def FULLY_CONNECTED(
    x: Value, weights: Value, bias: Value | None = None, *, keep_num_dims: bool = False
) -> Value:
    rows = x if keep_num_dims else reshape(x, (product(x.shape) // weights.shape[1], weights.shape[1]))
    y = builder.matmul(rows, move_axis(weights, 0, 1))
    return add(y, bias) if bias else y


def AVERAGE_POOL_2D(
    x: Value, *, padding: int, stride_h: int, stride_w: int, filter_height: int, filter_width: int
) -> Value:
    return pool(
        x,
        _window(x.shape[1:3], (filter_height, filter_width), padding, (stride_h, stride_w)),
        PoolMode.AVERAGE,
    )


def MAX_POOL_2D(
    x: Value, *, padding: int, stride_h: int, stride_w: int, filter_height: int, filter_width: int
) -> Value:
    return pool(
        x,
        _window(x.shape[1:3], (filter_height, filter_width), padding, (stride_h, stride_w)),
        PoolMode.MAXIMUM,
    )


def L2_POOL_2D(
    x: Value, *, padding: int, stride_h: int, stride_w: int, filter_height: int, filter_width: int
) -> Value:
    return SQRT(
        pool(
            SQUARE(x),
            _window(x.shape[1:3], (filter_height, filter_width), padding, (stride_h, stride_w)),
            PoolMode.AVERAGE,
        )
    )


def RESIZE_BILINEAR(
    x: Value, size: Value, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Value:
    mode = "align_corners" if align_corners else "half_pixel" if half_pixel_centers else "asymmetric"
    sizes, image = builder.cast(size, ElementType.INT64), move_axis(x, -1, 1)
    resized = resizing.Resize(
        image, None, None, sizes, opset=19, axes=[2, 3], coordinate_transformation_mode=mode, mode="linear"
    )
    return move_axis(resized, 1, -1)


def RESIZE_NEAREST_NEIGHBOR(
    x: Value, size: Value, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Value:
    """ONNX divides by the inverse of LiteRT's scale, which at a pixel's edge can round to the other pixel."""
    if align_corners and half_pixel_centers:
        raise UnsupportedError("with both align_corners and half_pixel_centers")
    for axis, wanted in zip((2, 1), reversed(lengths_of(size, "the size")), strict=True):
        if wanted == (given := x.shape[axis]):
            continue
        old, new = (resizing.real(x.graph, n - int(align_corners)) for n in (given, wanted))
        places = builder.cast(builder.arange(x.graph, wanted), ElementType.FLOAT32)
        sources = builder.multiply(
            add(places, 0.5) if half_pixel_centers else places, builder.divide(old, builder.maximum(new, 1))
        )
        nearest = FLOOR(sources)
        if align_corners:
            nearest = builder.where(
                builder.less(builder.subtract(sources, nearest), 0.5), nearest, add(nearest, 1)
            )
        x = builder.take(x, builder.clamp(builder.cast(nearest, ElementType.INT64), 0, given - 1), axis)
    return x
