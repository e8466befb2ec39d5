"""Specialised code that a build holds only if a layer uses it.

Each has a general path behind it, so a library without one still runs any model that its kernels cover.
"""

from collections.abc import Callable
from functools import partial

from runtime_py import catalogue
from runtime_py.program import Program, Step


def _slides(taps: int, stride: int, program: Program, step: Step) -> bool:
    if step.kernel != catalogue.DEPTHWISE.number:
        return False
    window = {
        rule.name: program.sizes[index] for rule, index in zip(catalogue.WINDOW, step.attributes, strict=True)
    }
    return (program.sizes[step.operands[2].shape[1]], window["stride_x"]) == (taps, stride)


_FAST_PATHS: dict[str, Callable[[Program, Step], bool]] = {
    f"SLIDE_{taps}_BY_{stride}": partial(_slides, taps, stride) for taps in (3, 5) for stride in (1, 2)
}


_FAST_PATHS["BANDS"] = lambda program, step: step.window_rows > 0


def choose_fast_paths(program: Program | None) -> dict[str, bool]:
    """Whether to build each. With no program, all are built."""
    return {
        name: program is None or any(is_used(program, step) for step in program.steps)
        for name, is_used in _FAST_PATHS.items()
    }
