"""What `inspect` and the summaries say about a model."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from runtime_py import OptimizationLevel, TensorInfo
from runtime_py.catalogue import KERNELS

from .model import Model, program_of
from .precision import Accuracy


@dataclass(frozen=True)
class TensorFacts:
    name: str
    element_type: str
    shape: tuple[int | str, ...]
    layout: str
    labels: tuple[str, ...]
    alias: str
    scale: float
    zero_point: int


@dataclass(frozen=True)
class ModelFacts:
    inputs: list[TensorFacts]
    outputs: list[TensorFacts]
    source_operators: dict[str, int]  # Empty if the source is not at hand.
    kernels: dict[str, int]
    needs: list[str]
    optimization: str
    model_bytes: int
    weight_bytes: int
    working_memory_bytes: int | None  # None if it depends on the inputs' sizes.
    has_self_test: bool
    library_bytes: dict[str, int] = field(default_factory=dict)
    accuracy: Accuracy | None = None  # What a lower precision cost, where that is known.


def facts_about(model: Model, source_operators: Mapping[str, int]) -> ModelFacts:
    program = program_of(model)
    arena = program.sizes[program.arena_size]
    return ModelFacts(
        inputs=list(map(_tensor_facts, model.inputs)),
        outputs=list(map(_tensor_facts, model.outputs)),
        source_operators=dict(Counter(source_operators).most_common()),
        kernels=dict(
            Counter(KERNELS[step.kernel].name for step in program.steps if step.kernel).most_common()
        ),
        needs=[need.name for need in program.needs],
        optimization=OptimizationLevel(program.optimization).name.lower(),
        model_bytes=len(model.to_bytes()),
        weight_bytes=program.weights_size,
        working_memory_bytes=arena if arena >= 0 and not program.heap_count else None,
        has_self_test=bool(program.self_test.results),
    )


def _tensor_facts(info: TensorInfo) -> TensorFacts:
    return TensorFacts(
        info.name,
        info.element_type.name.lower(),
        info.shape,
        info.layout.name.lower(),
        info.labels,
        info.alias,
        info.scale,
        info.zero_point,
    )
