"""The meaning of each kernel, in numpy that is meant to be read rather than to be fast.

A kernel takes its operands, then its attributes and parameters by name, and fills `output`.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..catalogue import CUSTOM, KERNELS, RANDOM, Kernel, Term
from ..functions import evaluate
from ..tensors import Array
from . import arithmetic, casting, indexing, integers, stateful, windows
from .stateful import KernelState

_FUNCTIONS = {
    name: f
    for m in (arithmetic, casting, indexing, integers, stateful, windows)
    for name, f in vars(m).items()
}
_IMPLEMENTATIONS: dict[int, Callable[..., None]] = {
    n: _FUNCTIONS[kernel.name] for n, kernel in KERNELS.items()
}

__all__ = ["KernelState", "run_kernel"]


def run_kernel(
    kernel: Kernel,
    operands: Sequence[Array],
    attributes: Sequence[int] = (),
    parameters: Sequence[float] = (),
    terms: Sequence[Term] = (),
    expression_inputs: Sequence[Array] = (),
    state: KernelState | None = None,
) -> None:
    """One step: the kernel, then the expression on its result."""
    output = operands[0]
    if output.size == 0 and kernel is not CUSTOM:
        return
    names = [*(attribute.name for attribute in kernel.attributes), *kernel.parameters]
    keywords: dict[str, object] = dict(zip(names, [*attributes, *parameters], strict=True))
    if kernel in (RANDOM, CUSTOM):
        keywords["state"] = state
    # Overflow and NaN are results here, as they are in C.
    with np.errstate(all="ignore"):
        _IMPLEMENTATIONS[kernel.number](*operands, **keywords)
        if terms:
            output[...] = evaluate(terms, [output, *(x.reshape(output.shape) for x in expression_inputs)])
