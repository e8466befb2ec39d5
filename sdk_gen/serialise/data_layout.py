"""Tells whether an input or output is channels-first or channels-last, from the layer nearest to it."""

from collections.abc import Iterable
from typing import NamedTuple

from runtime_py import DataLayout, catalogue

from ..graph import Graph, Node, Value, ops

_LAYOUTS = {1: DataLayout.NCHW, 3: DataLayout.NHWC}
_IMAGE_KERNELS = [
    kernel for kernel in catalogue.KERNELS.values() if kernel.operands[0].axes.startswith("nyx")
]


class _Clue(NamedTuple):
    distance: int  # To the nearest layer.
    channel_axis: int


def guess_data_layouts(graph: Graph) -> dict[Value, DataLayout]:
    """For each value of four axes that leads to a layer, if it is an input, or else comes from one."""
    nodes = graph.nodes()
    upstream: dict[Value, _Clue] = {}
    for node in nodes:
        _keep_nearest(
            upstream, node.output, (_through(node, upstream.get(x), is_forwards=True) for x in node.inputs)
        )
    downstream: dict[Value, _Clue] = {}
    for value in (*(node.output for node in reversed(nodes)), *graph.parameters):
        clues = (_through(user, downstream.get(user.output), is_forwards=False) for user in value.users)
        _keep_nearest(downstream, value, clues)
    found = upstream | {value: downstream[value] for value in graph.parameters if value in downstream}
    return {value: _LAYOUTS.get(clue.channel_axis, DataLayout.UNSPECIFIED) for value, clue in found.items()}


def _keep_nearest(known: dict[Value, _Clue], value: Value, clues: Iterable[_Clue | None]) -> None:
    if value.rank == 4 and (
        nearest := min(filter(None, clues), key=lambda clue: clue.distance, default=None)
    ):
        known[value] = nearest


def _through(node: Node, beyond: _Clue | None, *, is_forwards: bool) -> _Clue | None:
    """What is known on one side of a node, given what is known on the other."""
    if isinstance(node.op, ops.Call) and node.op.kernel in _IMAGE_KERNELS:
        return _Clue(0, 3)
    if beyond is None or isinstance(node.op, ops.Reshape):
        return None
    distance, axis = beyond
    if isinstance(node.op, ops.Transpose):
        axis = node.op.order.index(axis) if is_forwards else node.op.order[axis]
    return _Clue(distance + 1, axis)
