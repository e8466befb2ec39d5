"""Finds the tensors of a source model that rounding to integers can move, and the choices that it can then change.

A choice is an arg-max, top-k or NMS. A tensor's stage is the most such choices on any path to it. Two right answers
may have nothing in common past the first stage, so each later one is judged from the same inputs on both sides.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple


class Operation(NamedTuple):
    inputs: Sequence[str]
    outputs: Sequence[str]
    rounds: bool
    chooses: bool


class Dataflow:
    def __init__(self, inputs: Iterable[str], operations: Sequence[Operation]) -> None:
        """The operations come in an order that they can run in."""
        self._inputs, self._operations = set(inputs), operations
        self._stages = dict.fromkeys(self._inputs, 0)  # Constants have none.
        self.rounded: set[str] = set()
        for operation in operations:
            stages = [self._stages[name] for name in operation.inputs if name in self._stages]
            takes_rounded = not self.rounded.isdisjoint(operation.inputs)
            if stages:
                stage = max(stages) + (operation.chooses and takes_rounded)
                self._stages |= dict.fromkeys(operation.outputs, stage)
            if stages and (operation.rounds or takes_rounded):
                self.rounded.update(operation.outputs)

    def stage_of(self, name: str) -> int:
        return self._stages.get(name, 0)

    def entering(self, outputs: Collection[str], stage: int | None = None) -> list[str]:
        """The computed tensors that pass into a stage, or into any, on the way to these outputs."""
        wanted, entering = set(outputs), list[str]()
        for operation in reversed(self._operations):
            if not wanted.isdisjoint(operation.outputs):
                own = self.stage_of(operation.outputs[0])
                wanted.update(operation.inputs)
                if stage in (None, own):
                    entering += (name for name in operation.inputs if self._stages.get(name, own) < own)
        return [name for name in dict.fromkeys(reversed(entering)) if name not in self._inputs]
