"""Rewrites a graph's layers at a lower precision."""

from collections.abc import Iterator, Mapping

import numpy as np

from runtime_py import ElementType
from runtime_py.tensors import Array

from ..errors import SdkGenError
from ..graph import Block, Graph, Node, Value, builder, ops
from ..options import Precision
from .calibration import Calibrated, ConvInput
from .layers import weights_of
from .ranges import Grid
from .weights import mean_shift, round_filters, round_rows, steps_for, to_halves

# A bias joins the int32 sum, counted in steps of the input times steps of the weights.
_MOST_BIAS_STEPS = 2**30


class Rewriter:
    def __init__(
        self,
        graph: Graph,
        precision: Precision,
        names: Mapping[Node, str],
        integer: Mapping[Node, Calibrated],
    ) -> None:
        """`names` has the nodes whose weights are reduced, and `integer` those that compute in int8."""
        self._graph, self._precision, self._names, self._integer = graph, precision, names, integer
        self._rounded: dict[tuple[Value, Grid, bool], Value] = {}

    def reduce_all(self) -> None:
        for block, node in self._each_node():
            if node in self._names or node in self._integer:
                block.replace(node.output, self._reduced(node))

    def reduce_by_choice(self, choice: Value, layers: Mapping[str, int]) -> None:
        """At each run, only the layer whose number is `choice` is reduced."""
        choices = dict(_handed_in(self._graph, choice))
        for block, node in self._each_node():
            if node in self._names:
                plain = builder.apply(node.op, node.inputs, node.output.shape, node.output.type)
                is_chosen = builder.equal(choices[block], layers[self._names[node]])
                block.replace(node.output, builder.where(is_chosen, self._reduced(node), plain))

    def _each_node(self) -> Iterator[tuple[Block, Node]]:
        for block in self._graph.blocks():
            for node in block.nodes():
                with self._graph.inside(block), self._graph.standing_for(*node.sources):
                    yield block, node

    def _reduced(self, node: Node) -> Value:
        calibrated, inputs = self._integer.get(node), node.inputs
        if calibrated and calibrated.input:
            inputs = self._integer_operands(node, calibrated.input)
        elif node in self._names:
            inputs = [self._small_weights(node, x) if x is weights_of(node) else x for x in inputs]
        output = builder.apply(node.op, inputs, node.output.shape, node.output.type)
        return (
            self._on_grid(output, calibrated.output_grid) if calibrated and calibrated.output_grid else output
        )

    def _small_weights(self, node: Node, weights: Value) -> Value:
        data = builder.constant_data(weights, "weights")
        if self._precision == Precision.FP16:
            return builder.in_halves(self._graph, to_halves(data, self._names[node]))
        self._require_finite(node, weights)
        if isinstance(node.op, ops.Conv):
            steps = steps_for(data, tuple(range(1, data.ndim)))
            return builder.in_steps(self._graph, round_filters(data, steps), steps)
        steps = steps_for(data, (-1,))
        return builder.in_steps(self._graph, round_rows(data, steps), steps)

    def _integer_operands(self, node: Node, given: ConvInput) -> list[Value]:
        image, *constants = node.inputs
        self._require_finite(node, *constants)
        filters, bias = (builder.constant_data(x, "weights") for x in constants)
        divisors = np.float32(1) if given.divisors is None else given.divisors
        balanced = filters * divisors
        steps = steps_for(balanced, tuple(range(1, filters.ndim)))
        steps = np.maximum(
            steps, np.abs(bias).reshape(steps.shape) / np.float32(given.grid.scale * _MOST_BIAS_STEPS)
        )
        whole = round_filters(balanced, steps)
        corrected = bias - mean_shift(whole * steps / divisors - filters, given.means)
        return [
            image
            if isinstance(image.op, ops.Dequantise)
            else self._on_grid(image, given.grid, given.divisors),
            builder.in_steps(self._graph, whole, steps),
            self._graph.constant(corrected, ElementType.FLOAT32),
        ]

    def _on_grid(self, x: Value, grid: Grid, divisors: Array | None = None) -> Value:
        key = x, grid, divisors is None
        if key not in self._rounded:
            scale = self._graph.constant(grid.scale, ElementType.FLOAT32)
            zero_point = self._graph.constant(grid.zero_point, ElementType.INT8)
            balanced = x if divisors is None else builder.multiply(x, self._graph.constant(1 / divisors))
            whole = builder.quantise_linear(balanced, scale, zero_point)
            self._rounded[key] = builder.dequantise_linear(whole, scale, zero_point)
        return self._rounded[key]

    def _require_finite(self, node: Node, *constants: Value) -> None:
        if not all(np.isfinite(builder.constant_data(x, "weights")).all() for x in constants):
            raise SdkGenError(
                f"layer {self._names[node]!r} has a NaN or an infinity among its weights, which int8 cannot hold; "
                "keep it in float (--keep-float)"
            )


def _handed_in(block: Block, value: Value) -> Iterator[tuple[Block, Value]]:
    """Makes a value known to the block's branches and loops, as a last parameter of each."""
    yield block, value
    for effect in block.effects:
        position = 0
        for inner in ops.inner_blocks(effect.op):
            assert effect.producer
            position += len(inner.parameters) + 1
            effect.operands.insert(position - 1, value)
            value.users.append(effect.producer)
            yield from _handed_in(inner, inner.add_parameter(value, value.shape))
