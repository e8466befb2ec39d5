"""A TFLite model as the user gave it."""

import copy
import struct
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import flatbuffers
from ai_edge_litert import schema_py_generated as schema

from ...graph import Graph
from ...options import ModelOptions
from ..inputs import DeclaredInput
from .conversion import CHOOSING, convert, declared_inputs, last_computation
from .records import Record, listed, operator_name, quantisation_of, tensor_names
from .subgraphs import makers_in, needed_operators

_IDENTIFIER = b"TFL3"


@dataclass(frozen=True)
class TfliteSource:
    model: Record
    data: bytes
    path: Path

    def to_graph(self, options: ModelOptions) -> Graph:
        return convert(self.model, self.data, options)

    def operator_counts(self) -> Counter[str]:
        return Counter(
            operator_name(self.model, op) for graph in self.model.subgraphs for op in listed(graph.operators)
        )

    def inputs(self, including: Sequence[str] = ()) -> dict[str, DeclaredInput]:
        return declared_inputs(self.model.subgraphs[0])

    def tensor_names(self) -> set[str]:
        return set(self.numbers)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(tensor_names(self.model.subgraphs[0]))}

    @cached_property
    def _makers(self) -> dict[int, Record]:
        return makers_in(self.model.subgraphs[0])

    def ends_in_sigmoid(self, output: str) -> bool:
        last = last_computation(self.model, self._makers, self.numbers[output])
        return last is not None and operator_name(self.model, last) == "LOGISTIC"

    def follows_a_choice(self, output: str) -> bool:
        operators = needed_operators(self.model.subgraphs[0], [self.numbers[output]])
        return any(operator_name(self.model, operator) in CHOOSING for operator in operators)

    def step_of(self, output: str) -> float | None:
        """How far apart a quantised tensor's values are, even if it was dequantised on its way out."""
        main, number = self.model.subgraphs[0], self.numbers[output]
        if quantisation_of(main.tensors[number]):
            return 1
        maker = self._makers.get(number)
        is_dequantised = maker is not None and operator_name(self.model, maker) == "DEQUANTIZE"
        quantisation = quantisation_of(main.tensors[maker.inputs[0]]) if maker and is_dequantised else None
        return max(quantisation.scales) if quantisation else None

    def detection_count_of(self, output: str) -> int | None:
        """For SSD's boxes, classes or scores: the tensor that says how many of their rows LiteRT has written."""
        maker = self._makers.get(self.numbers[output])
        if maker is None or operator_name(self.model, maker) != "TFLite_Detection_PostProcess":
            return None
        *lists, count = listed(maker.outputs)
        return count if self.numbers[output] in lists else None

    def recurrent_tensors(self, outputs: Sequence[str]) -> list[int]:
        """The variables of fused recurrent layers, in the order that the graph takes them as its state."""
        main = self.model.subgraphs[0]
        operators = needed_operators(main, [self.numbers[name] for name in outputs])
        numbers = (number for operator in operators for number in listed(operator.inputs) if number >= 0)
        return list(dict.fromkeys(number for number in numbers if main.tensors[number].isVariable))

    def with_outputs(self, names: Sequence[str]) -> bytes:
        """The same model, cut down to what these tensors need, for its own runtime to run."""
        model, main = copy.copy(self.model), copy.copy(self.model.subgraphs[0])
        main.outputs = [self.numbers[name] for name in names]
        if main.outputs == listed(self.model.subgraphs[0].outputs) or any(
            buffer.offset > 1 for buffer in model.buffers
        ):
            return self.data
        main.operators = needed_operators(main, main.outputs)
        model.subgraphs, model.signatureDefs = [main, *model.subgraphs[1:]], None
        builder = flatbuffers.Builder(len(self.data))
        builder.Finish(model.Pack(builder), _IDENTIFIER)
        return bytes(builder.Output())


def is_tflite(data: bytes) -> bool:
    return data[4:8] == _IDENTIFIER


def parse_tflite(data: bytes, path: Path) -> TfliteSource | None:
    try:
        source = TfliteSource(schema.ModelT.InitFromPackedBuf(data, 0), data, path)
        source.operator_counts()
        main = source.model.subgraphs[0]
        ports = [main.tensors[number] for number in (*listed(main.inputs), *main.outputs)]
    except (struct.error, ValueError, TypeError, LookupError, AttributeError):
        return None
    return source if ports else None
