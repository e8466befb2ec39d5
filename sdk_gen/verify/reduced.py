"""Verifies a model of reduced precision, which is not meant to give its source's answers.

Its own answers in numpy are what every other runtime must give. Their distance from the source's is judged apart.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from runtime_py import ElementType, Error
from runtime_py.catalogue import COPY, QUANTISE, SUPPRESS
from runtime_py.verification.checks import CannotRunError, Check, Outcome
from runtime_py.verification.tolerances import SHARE_OF_RANGE, Traits, float_tolerance, tolerances_for
from runtime_py.verification.trials import Oracle, Trial

from ..errors import SdkGenError
from ..model import Model, program_of
from ..precision import Accuracy, relative_error, telling_tensors
from .comparison import candidate_for
from .seeding import Seeding
from .trials import Reference

_SUBJECT = "reduced model"
# Room for another machine's rounding, and for a retrained model.
_GROWTH_ALLOWED = 2


class ReducedReference(Reference):
    """The trials of `against_source`, with the model's own answers."""

    def __init__(self, against_source: Reference) -> None:
        super().__init__(
            against_source.source, against_source.model, against_source.constants, against_source.options
        )
        self.against_source = against_source

    @cached_property
    def seeded_trials(self) -> dict[Seeding, Trial]:
        trials = self.against_source.seeded_trials
        return dict(zip(trials, self._answered_in_numpy(list(trials.values())), strict=True))

    @cached_property
    def trials(self) -> list[Trial]:
        source_trials = self.against_source.trials
        return self._answered_in_numpy(source_trials) if self.given else list(self.seeded_trials.values())

    @cached_property
    def stream(self) -> list[Trial]:
        return self._answered_in_numpy(self.against_source.stream)

    @cached_property
    def oracle(self) -> Oracle:
        return self.against_source.oracle

    def _answered_in_numpy(self, trials: Sequence[Trial]) -> list[Trial]:
        try:
            answers = candidate_for(self.model, None).run(trial.inputs for trial in trials)
        except Error as error:
            raise SdkGenError(f"the reduced model does not run: {error}") from None
        own = [
            Trial(
                trial.inputs,
                answer,
                {name: max(trial.tolerances[name], float_tolerance(x)) for name, x in answer.items()},
            )
            for trial, answer in zip(trials, answers, strict=True)
        ]
        if not _quantises_computed_floats(self.model):
            return own
        program = program_of(self.model)
        fickle = {name for name, x in answers[0].items() if x.dtype.kind != "f"}
        if any(step.kernel == SUPPRESS.number for step in program.steps):
            fickle.update(port.name for port in program.outputs)
        return _allowing_other_steps(own, trials, frozenset(fickle))

    def errors(self, *, seeded: bool) -> dict[str, float]:
        """Each float tensor's relative error against the source model."""
        found, expected = (
            [trial.expected for trial in (each.seeded_trials.values() if seeded else each.trials)]
            for each in (self, self.against_source)
        )
        errors = {name: relative_error(name, found, expected) for name in expected[0]}
        return {name: error for name, error in errors.items() if error is not None}


def _quantises_computed_floats(model: Model) -> bool:
    """Each runtime rounds such floats its own way, so some land on another step, and that spreads."""
    program, has_computed = program_of(model), False
    for step in (step for step in program.steps if step.kernel):
        if step.kernel == QUANTISE.number and has_computed:
            return True
        is_float = program.buffers[step.operands[0].buffer].type == ElementType.FLOAT32
        has_computed |= is_float and step.kernel != COPY.number
    return False


def _allowing_other_steps(
    own: Sequence[Trial], sources: Sequence[Trial], fickle: frozenset[str]
) -> list[Trial]:
    """Two roundings to int8 can each be as far from the float answer as this one is."""
    largest, mean = {}, {}
    for name in own[0].expected.keys() - fickle:
        pairs = [
            tolerances_for(trial.expected[name], [source.expected[name]], Traits(is_quantised=True))
            for trial, source in zip(own, sources, strict=True)
        ]
        largest[name], mean[name] = map(max, zip(*pairs, strict=True))
    return [
        replace(trial, tolerances=trial.tolerances | largest, mean_tolerances=mean, fickle=fickle)
        for trial in own
    ]


def check_accuracy(accuracy: Accuracy) -> Check:
    if accuracy.error is None:
        return Check(
            _SUBJECT, Outcome.INCONCLUSIVE, note="it has no float answers, or only zeros, to measure"
        )
    return _check_error(None, accuracy.error, accuracy.max_error, f"on {accuracy.measured_on}")


def check_recorded_errors(reference: ReducedReference, recorded: Mapping[str, float]) -> Iterator[Check]:
    """On the seeded inputs of `generate`, the file must be about as close to the source as it was then."""
    try:
        errors = reference.errors(seeded=True)
    except CannotRunError as reason:
        yield Check(_SUBJECT, Outcome.NOT_RUN, note=str(reason))
        return
    for name, before in recorded.items():
        limit = _GROWTH_ALLOWED * before + SHARE_OF_RANGE
        yield _check_error(name, errors.get(name, math.inf), limit, "on the seeded inputs of generate")


def check_errors_within(reference: ReducedReference, limit: float) -> Iterator[Check]:
    try:
        errors = reference.errors(seeded=False)
    except CannotRunError as reason:
        yield Check(_SUBJECT, Outcome.NOT_RUN, note=str(reason))
        return
    for name in filter(errors.__contains__, telling_tensors(reference.model)):
        yield _check_error(name, errors[name], limit, "on the inputs that you chose")


def _check_error(tensor: str | None, error: float, limit: float, where: str) -> Check:
    note = f"it is {percentage(error)} from the float model {where} (up to {percentage(limit)} allowed)"
    return Check(_SUBJECT, Outcome.PASSED if error <= limit else Outcome.FAILED, tensor, note=note)


def percentage(share: float) -> str:
    return f"{100 * share:.3g}%"
