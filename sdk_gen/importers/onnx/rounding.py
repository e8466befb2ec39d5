"""Where an ONNX model rounds to integers, and a variant of it whose roundings can be tipped.

onnxruntime's two modes often round alike, while an implementation that is one float ulp away flips a rounding, which
spreads. Tipping every near tie one way and then the other shows how far that can move an answer.
"""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx.helper import make_node

from runtime_py.verification.dataflow import Dataflow, Operation

from . import protos

NUDGE = "sdk_gen/nudge"
# In steps. A few float32 roundings of a value that is 128 steps from zero come to about the smallest.
NUDGES = [np.array(count * 2**-12, np.float32) for count in (1, -1, 2, -2, 3, -3, 4, -4)]
_TYPICAL_STEPS_FROM_ZERO = 32

CHOOSING = {"ArgMax", "ArgMin", "TopK", "Hardmax", "NonMaxSuppression"}
# Which input is the scale of the result.
_SCALE_POSITIONS = {
    "QuantizeLinear": 1,
    "QLinearConcat": 0,
    "QGemm": 7,
    "QLinearWhere": 7,
    **dict.fromkeys(("QLinearConv", "QLinearMatMul", "QLinearAdd", "QLinearMul"), 6),
    **dict.fromkeys(("QLinearSigmoid", "QLinearLeakyRelu", "QLinearSoftmax"), 3),
    **dict.fromkeys(("QLinearAveragePool", "QLinearGlobalAveragePool"), 3),
}
# These choose a scale for their first input as they run.
_DYNAMIC = {"DynamicQuantizeLinear", "DynamicQuantizeMatMul", "DynamicQuantizeLSTM"}


def makes_steps(node: onnx.NodeProto) -> bool:
    """Whether its first output is quantised."""
    return node.op_type == "DynamicQuantizeLinear" or _scale_position(node) is not None


def _scale_position(node: onnx.NodeProto) -> int | None:
    position = _SCALE_POSITIONS.get(node.op_type)
    return position if position is not None and any(node.input[position : position + 1]) else None


def dataflow_of(graph: onnx.GraphProto, outputs: list[str]) -> Dataflow:
    operations = []
    for node in protos.needed_nodes(graph.node, outputs):
        inner = list(protos.nested_nodes([node]))
        rounds = any(makes_steps(each) or each.op_type in _DYNAMIC for each in inner)
        chooses = any(each.op_type in CHOOSING for each in inner)
        read, made = (list(filter(None, names)) for names in (protos.names_read(node), node.output))
        operations.append(Operation(read, made, rounds, chooses))
    return Dataflow({info.name for info in graph.input} - protos.initializers(graph).keys(), operations)


def add_nudge(graph: onnx.GraphProto) -> None:
    """Adds the input NUDGE, by which every value moves before the main graph rounds it."""
    graph.node.extend([added for node in graph.node for added in _nudge(node)])
    graph.input.append(onnx.helper.make_tensor_value_info(NUDGE, onnx.TensorProto.FLOAT, ()))


def _nudge(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    """Points one of the node's inputs at a moved copy, and gives the nodes that make the copy."""
    position = 0 if node.op_type in _DYNAMIC else _scale_position(node)
    if position is None:
        return
    name, x = f"{NUDGE}/{next(filter(None, node.output))}", node.input[position]
    if node.op_type in _DYNAMIC:
        yield make_node("DynamicQuantizeLinear", [x], [f"{name}/steps", f"{name}/unit", f"{name}/zero"])
    else:
        steps = onnx.numpy_helper.from_array(np.array(_TYPICAL_STEPS_FROM_ZERO, np.float32))
        yield make_node("Constant", [], [f"{name}/steps"], value=steps)
        yield make_node("Div", [x, f"{name}/steps"], [f"{name}/unit"])
    yield make_node("Mul", [f"{name}/unit", NUDGE], [f"{name}/shift"])
    yield make_node("Add", [x, f"{name}/shift"], [name])
    node.input[position] = name
