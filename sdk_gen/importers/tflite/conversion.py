"""Builds the graph from a model's main subgraph, with its ports and the tensors that verification watches."""

from collections.abc import Mapping

from ...errors import SdkGenError, UnsupportedError
from ...graph import Graph, builder
from ...options import ModelOptions
from ..inputs import DeclaredInput, declare_inputs
from ..obstacles import BlockedError, Obstacles, require_outputs
from . import records
from .records import Record, listed, operator_name, quantisation_of
from .subgraphs import Scope, needed_operators
from .variables import Variables

# A small error before one of these can change its result entirely, so what enters it is compared too.
CHOOSING = {
    "ARG_MAX",
    "ARG_MIN",
    "TOPK_V2",
    "TFLite_Detection_PostProcess",
    "NON_MAX_SUPPRESSION_V4",
    "NON_MAX_SUPPRESSION_V5",
}
_SATURATING = {"SOFTMAX", "LOGISTIC"}
_REARRANGING = {"RESHAPE", "SQUEEZE", "EXPAND_DIMS", "TRANSPOSE", "QUANTIZE", "DEQUANTIZE"}


def convert(model: Record, file: bytes, options: ModelOptions) -> Graph:
    graph, main = Graph(), model.subgraphs[0]
    names = records.tensor_names(main)
    numbers = {name: number for number, name in enumerate(names)}
    outputs = list(options.outputs) or [names[number] for number in main.outputs]
    require_outputs(outputs, numbers)
    inputs = declare_inputs(graph, declared_inputs(main), options)
    scope = Scope(
        graph,
        model,
        file,
        main,
        Obstacles(),
        Variables(graph),
        {numbers[name]: value for name, value in inputs.items()},
    )
    wanted = [numbers[name] for name in outputs]
    try:
        graph.outputs = dict(zip(outputs, map(builder.materialise, scope.run(wanted)), strict=True))
    except BlockedError:
        raise scope.obstacles.refusal() from None
    if any(records.is_complex(main.tensors[number]) for number in wanted):
        raise UnsupportedError("an output has complex values, which are not supported")
    lasts = [last for number in wanted if (last := last_computation(model, scope.makers, number))]
    choices = [op for op in needed_operators(main, wanted) if operator_name(model, op) in CHOOSING]
    watched = [*(op for op in lasts if operator_name(model, op) in _SATURATING), *choices]
    entering = {number for op in watched for number in listed(op.inputs)} & scope.makers.keys() - set(wanted)
    graph.probes = {names[number]: builder.materialise(scope.value(number)) for number in sorted(entering)}
    for signature in listed(model.signatureDefs):
        entries = (
            (*listed(signature.inputs), *listed(signature.outputs)) if not signature.subgraphIndex else ()
        )
        graph.aliases |= {names[entry.tensorIndex]: entry.name.decode(errors="replace") for entry in entries}
    for name in (*graph.inputs, *graph.outputs):
        if (quantisation := quantisation_of(main.tensors[numbers[name]])) and len(quantisation.scales) == 1:
            graph.quantisations[name] = quantisation.scales[0], quantisation.zero_points[0]
    return graph


def declared_inputs(subgraph: Record) -> dict[str, DeclaredInput]:
    declared, names = {}, records.tensor_names(subgraph)
    for number in listed(subgraph.inputs):
        tensor, name = subgraph.tensors[number], names[number]
        shape = listed(tensor.shapeSignature) or listed(tensor.shape)
        try:
            declared[name] = DeclaredInput(
                records.element_type(tensor),
                tuple(n if n >= 0 else f"{name}_{i}" for i, n in enumerate(shape)),
            )
        except UnsupportedError as error:
            raise SdkGenError(f"input {name!r} is not supported, {error}") from None
    return declared


def last_computation(model: Record, makers: Mapping[int, Record], output: int) -> Record | None:
    """The operator that makes an output's values, however they are rearranged afterwards."""
    # A damaged file may lead round in a circle.
    for _ in makers:
        if output not in makers or operator_name(model, makers[output]) not in _REARRANGING:
            return makers.get(output)
        output = makers[output].inputs[0]
    return None
