"""Tells whether an input or output is channels-first or channels-last, from the layer nearest to it."""

from collections.abc import Iterator

from runtime_py import DataLayout, catalogue

from ..graph import Node, Value, ops

_LAYOUTS = {1: DataLayout.NCHW, 3: DataLayout.NHWC}
_FLAT_KERNELS = (catalogue.QUANTISE, catalogue.DEQUANTISE, catalogue.LOOKUP)


def guess_data_layout(port: Value) -> DataLayout:
    is_input = port.producer is None
    # For each value reached, which of the port's axes each of its own is.
    pending = [(port, tuple(range(4)))]
    seen = {port}
    while pending:
        value, axes = pending.pop(0)
        for node, neighbour in _neighbours_past_conversions(value, is_input):
            moved = axes
            match node.op:
                case ops.Call(kernel) if kernel.has_window:
                    return _LAYOUTS.get(axes[3], DataLayout.UNSPECIFIED)
                case ops.Transpose(order):
                    moved = tuple(axes[order[axis] if is_input else order.index(axis)] for axis in range(4))
                case ops.Reshape():
                    continue
            if neighbour.rank == 4 and neighbour not in seen:
                seen.add(neighbour)
                pending.append((neighbour, moved))
    return DataLayout.UNSPECIFIED


def _neighbours_past_conversions(value: Value, downstream: bool) -> Iterator[tuple[Node, Value]]:
    """These kernels take their tensor flattened, so each lies between two reshapes that undo each other."""
    for node, neighbour in _neighbours(value, downstream):
        yield node, neighbour
        for call, flat in _neighbours(neighbour, downstream) if isinstance(node.op, ops.Reshape) else ():
            if isinstance(call.op, ops.Call) and call.op.kernel in _FLAT_KERNELS:
                yield from ((call, x) for _, x in _neighbours(flat, downstream) if x.shape == value.shape)


def _neighbours(value: Value, downstream: bool) -> Iterator[tuple[Node, Value]]:
    if downstream:
        yield from ((user, user.output) for user in value.users)
    elif value.producer:
        yield from ((value.producer, operand) for operand in value.operands)
