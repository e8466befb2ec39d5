"""Specialised code that a build holds only if a layer uses it.

Each has a general path behind it, so a library without one still runs any model that its kernels cover.
"""

from collections.abc import Callable
from functools import partial

from runtime_py import ElementType, catalogue
from runtime_py.program import Program, Step

_LEAST_WINOGRAD_DEPTH = 16


def _window(program: Program, step: Step) -> dict[str, int]:
    return {
        rule.name: program.sizes[index] for rule, index in zip(catalogue.WINDOW, step.attributes, strict=True)
    }


def _slides(taps: int, stride: int, program: Program, step: Step) -> bool:
    if step.kernel != catalogue.DEPTHWISE.number:
        return False
    return (program.sizes[step.operands[2].shape[1]], _window(program, step)["stride_x"]) == (taps, stride)


def _suits_winograd(program: Program, step: Step) -> bool:
    """Whether the weights and the window do. kernels/winograd.c weighs the image's size when the layer runs."""
    if step.kernel != catalogue.CONV.number:
        return False
    weights, window = step.operands[2], _window(program, step)
    groups, _, rows, columns, depth, _ = (program.sizes[index] for index in weights.shape)
    return (
        program.buffers[weights.buffer].type == ElementType.FLOAT32
        and (groups, rows, columns) == (1, 3, 3)
        and depth >= _LEAST_WINOGRAD_DEPTH
        and all(window[f"{name}_{axis}"] == 1 for name in ("stride", "dilation") for axis in "yx")
    )


_FAST_PATHS: dict[str, Callable[[Program, Step], bool]] = {
    **{f"SLIDE_{taps}_BY_{stride}": partial(_slides, taps, stride) for taps in (3, 5) for stride in (1, 2)},
    "WINOGRAD": _suits_winograd,
}


_FAST_PATHS["BANDS"] = lambda program, step: step.window_rows > 0


def choose_fast_paths(program: Program | None) -> dict[str, bool]:
    """Whether to build each. With no program, all are built."""
    return {
        name: program is None or any(is_used(program, step) for step in program.steps)
        for name, is_used in _FAST_PATHS.items()
    }
