"""Runs an ONNX source model in onnxruntime."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import onnx

from runtime_py.verification.checks import CannotRunError
from runtime_py.verification.trials import Tensors, refusing

from .rounding import NUDGE, NUDGES, add_nudge

_FATAL_ONLY = 4


class OnnxRuntime:
    """The answer without optimisations counts. It takes over `model`, which it may change."""

    def __init__(self, model: onnx.ModelProto, folder: Path | None, *, is_quantised: bool) -> None:
        self._outputs: Sequence[str] = [info.name for info in model.graph.output]
        self._modes: list[tuple[Any, Tensors]] = [
            (_start(model, folder, optimised=optimised), {}) for optimised in (False, True)
        ]
        if is_quantised:
            add_nudge(model.graph)
            with suppress(CannotRunError):  # Only float32 scales can be nudged.
                session = _start(model, folder, optimised=False)
                self._modes += [(session, {NUDGE: nudge}) for nudge in NUDGES]

    def run(self, inputs: Tensors) -> list[Tensors]:
        with refusing("onnxruntime", "the inputs"):
            answers = [session.run(self._outputs, inputs | more) for session, more in self._modes]
        return [dict(zip(self._outputs, answer, strict=True)) for answer in answers]

    def recurrent_state(self) -> bytes:
        return b""


def _start(model: onnx.ModelProto, folder: Path | None, *, optimised: bool) -> Any:
    import onnxruntime  # Slow to load, and only verification needs it.

    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = _FATAL_ONLY, 1
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if folder:
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder))
    with refusing("onnxruntime", "the model"):
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
        )
