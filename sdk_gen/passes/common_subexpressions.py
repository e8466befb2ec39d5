"""Makes nodes that do the same thing to the same values into one."""

import hashlib
from collections.abc import Callable, Hashable
from functools import cache

from ..graph import Graph, Node, Value
from ..graph.folding import compact


def merge_common_subexpressions(graph: Graph) -> None:
    contents = cache(_contents)
    for block in graph.blocks():
        alike: dict[Hashable, Node] = {}
        equal: dict[Hashable, Node] = {}
        for node in block.nodes():
            # Weights are large, so they are read only where nothing else tells two nodes apart.
            earlier = alike.setdefault(_key(node, lambda value: (value.type, value.shape)), node)
            if earlier is not node:
                equal.setdefault(_key(earlier, contents), earlier)
                first = equal.setdefault(_key(node, contents), node)
                if first is not node:
                    block.replace(node.output, first.output)


def _key(node: Node, constant_key: Callable[[Value], Hashable]) -> Hashable:
    inputs = (value if value.data is None else constant_key(value) for value in node.inputs)
    return node.op, node.output.type, node.output.shape, *inputs


def _contents(constant: Value) -> Hashable:
    assert constant.data is not None
    elements = compact(constant.data)
    return constant.type, constant.shape, elements.shape, hashlib.sha256(elements.tobytes()).digest()
