"""Chooses a kernel for each layer, and brings its operands into the shapes that the kernel takes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from runtime_py import ElementType, catalogue

from ..graph import Node, Shape, Size, Value, builder, ops
from ..graph.sizes import product
from .weight_packing import dense, pack_float, pack_integer


def select_kernel(node: Node) -> Value | None:
    x, shape = node.inputs[0], node.output.shape
    match node.op:
        case ops.Narrow():
            return builder.cast(x, node.output.type)
        case ops.Pad(before, after):
            return _select_pad(x, node.inputs[1], before, after)
        case ops.Elementwise(terms):
            inputs = [_in_any_shape(value, shape) for value in node.inputs]
            return builder.apply(ops.Call(catalogue.ELEMENTWISE, 1, terms=terms), inputs, shape)
        case ops.Conv() | ops.IntegerConv() as conv:
            return _select_conv(conv, node.inputs, node.output)
        case ops.Pool() as pool:
            return select_pool(pool, x, shape, ops.Call(catalogue.POOL, 1))
        case ops.Reduce(axes, mode):
            grouped = grouped_for_reduction(x, axes)
            return builder.reshape(
                builder.apply(ops.Call(catalogue.REDUCE, 1, (int(mode),)), [grouped], grouped.shape[::2]),
                shape,
            )
        case ops.Softmax(axis):
            return select_softmax(x, axis, ops.Call(catalogue.SOFTMAX, 1))
        case ops.Normalise() as normalise:
            return _select_normalise(normalise, *node.inputs)
        case ops.Quantise():
            inputs = list(map(_flat, node.inputs))
            return builder.reshape(
                builder.apply(ops.Call(catalogue.QUANTISE, 3), inputs, inputs[0].shape, ElementType.INT8),
                shape,
            )
        case ops.Dequantise():
            row = builder.reshape(x, (1, product(shape)))
            inputs = [row, builder.broadcast_to(node.inputs[1], row.shape), _flat(node.inputs[2])]
            return builder.reshape(
                builder.apply(ops.Call(catalogue.DEQUANTISE, 3), inputs, row.shape, ElementType.FLOAT32),
                shape,
            )
        case ops.Lookup(table):
            inputs = [
                builder.retype(_flat(x), ElementType.INT8),
                x.graph.constant(np.frombuffer(table, np.int8)),
            ]
            found = builder.apply(ops.Call(catalogue.LOOKUP, 2), inputs, inputs[0].shape)
            return builder.reshape(builder.retype(found, node.output.type), shape)
    return None


def fold_constant_layer(node: Node) -> Value | None:
    """Most constants fold as they are built. A layer folds by way of its kernel, and then so do its users."""
    if any(x.data is None for x in node.inputs) or isinstance(node.op, ops.Effect | ops.Custom):
        return None
    folded = select_kernel(node) or builder.apply(node.op, node.inputs, node.output.shape, node.output.type)
    return folded if folded.data is not None else None


def select_pool(pool: ops.Pool, x: Value, shape: Shape, call: ops.Call) -> Value:
    """The window's attributes go before those that the call has."""
    rows, columns = _as_planar(pool.window)
    window = (
        *_window_attributes(pool.window),
        rows.taps,
        columns.taps,
        rows.after,
        columns.after,
        int(pool.mode),
    )
    call = replace(call, attributes=(*window, *call.attributes))
    return builder.reshape(
        builder.apply(call, [_as_image(x, pool.window)], _image_shape(shape, pool.window)), shape
    )


def select_softmax(x: Value, axis: int, call: ops.Call, *others: Value) -> Value:
    moved = builder.move_axis(x, axis, -1)
    rows = builder.reshape(moved, (product(moved.shape[:-1]), moved.shape[-1]))
    return builder.move_axis(
        builder.reshape(builder.apply(call, [rows, *others], rows.shape), moved.shape), -1, axis
    )


def grouped_for_reduction(x: Value, axes: Sequence[int]) -> Value:
    """As [outer][reduced][inner]."""
    outer, inner = [axis for axis in range(axes[-1]) if axis not in axes], range(axes[-1] + 1, x.rank)
    lengths = [product(x.shape[axis] for axis in group) for group in (outer, axes, inner)]
    return builder.reshape(builder.transpose(x, [*outer, *axes, *inner]), lengths)


def _flat(x: Value) -> Value:
    return builder.reshape(x, [product(x.shape)])


def _in_any_shape(x: Value, shape: Shape) -> Value:
    """An expression needs only the elements' order, and a repetition that is reshaped would be written out."""
    is_repetition = isinstance(x.op, ops.Reshape) and isinstance(x.operands[0].op, ops.Broadcast)
    return x.operands[0] if is_repetition and x.shape == shape else builder.broadcast_to(x, shape)


def _select_normalise(normalise: ops.Normalise, x: Value, scale: Value, shift: Value) -> Value:
    axes = normalise.axes
    order = [*(axis for axis in range(x.rank) if axis not in axes), *axes]
    moved = builder.transpose(x, order)
    rows = builder.reshape(moved, (product(moved.shape[: -len(axes)]), product(moved.shape[-len(axes) :])))
    one_row = [length if axis in axes else 1 for axis, length in enumerate(x.shape)]
    vectors = [dense(_flat(builder.broadcast_to(vector, one_row))) for vector in (scale, shift)]
    call = ops.Call(catalogue.NORMALISE, 3, (int(normalise.centres),), (normalise.epsilon,))
    result = builder.reshape(builder.apply(call, [rows, *vectors], rows.shape), moved.shape)
    return builder.transpose(result, builder.inverse_order(order))


def _select_pad(x: Value, filler: Value, before: Shape, after: Shape) -> Value:
    for axis in reversed(range(x.rank)):
        head, tail = (
            builder.broadcast_to(filler, builder.with_length(x.shape, axis, lengths[axis]))
            for lengths in (before, after)
        )
        x = builder.concat([head, x, tail], axis)
    return x


def _select_conv(conv: ops.Conv | ops.IntegerConv, inputs: list[Value], output: Value) -> Value:
    (rows, columns), shape = _as_planar(conv.window), output.shape
    taps, image_shape = (rows.taps, columns.taps), _image_shape(shape, conv.window)
    if isinstance(conv, ops.Conv):
        kernel, operands, attributes = pack_float(conv, inputs[1], inputs[2], taps)
        residuals, extras = inputs[3 : 3 + conv.has_residual], inputs[3 + conv.has_residual :]
        operands += [builder.reshape(residual, image_shape) for residual in residuals]
        parameters: tuple[float, ...] = conv.low, conv.high
    else:
        kernel, operands, attributes = pack_integer(conv, inputs[1:6], taps, output.type)
        extras, parameters = inputs[6:], ()
    call = ops.Call(
        kernel, 1 + len(operands), (*_window_attributes(conv.window), *attributes), parameters, conv.terms
    )
    operands = [
        _as_image(inputs[0], conv.window),
        *operands,
        *(_in_any_shape(x, shape) for x in extras),
    ]
    return builder.reshape(builder.apply(call, operands, image_shape, output.type), shape)


def _as_planar(window: Sequence[ops.WindowAxis]) -> Sequence[ops.WindowAxis]:
    return (ops.WindowAxis(), ops.WindowAxis(), *window)[-2:]


def _window_attributes(window: Sequence[ops.WindowAxis]) -> tuple[Size, ...]:
    rows, columns = _as_planar(window)
    return rows.stride, columns.stride, rows.dilation, columns.dilation, rows.before, columns.before


def _image_shape(shape: Shape, window: Sequence[ops.WindowAxis]) -> Shape:
    if not window:
        return 1, 1, product(shape[:-1]), shape[-1]
    return shape[0], *(1,) * (2 - len(window)), *shape[1:]


def _as_image(x: Value, window: Sequence[ops.WindowAxis]) -> Value:
    return builder.reshape(x, _image_shape(x.shape, window))
