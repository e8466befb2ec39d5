"""The Python interface."""

import os
from collections.abc import Mapping, Sequence

import onnx
from numpy.typing import ArrayLike

from runtime_py import OptimizationLevel

from .custom import CustomOperator
from .errors import SdkGenError
from .importers import load_source
from .model import Model
from .options import Calibration, ModelOptions, Precision, PrecisionOptions, TrialOptions
from .precision import Conversion
from .progress import silent
from .verify.reduced import ReducedReference
from .verify.self_test import with_self_test
from .verify.trials import Reference


def slim(
    source: str | os.PathLike[str] | onnx.ModelProto,
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    constants: Mapping[str, ArrayLike] | None = None,
    outputs: Sequence[str] = (),
    max_dims: Mapping[str, int] | None = None,
    custom_operators: Sequence[CustomOperator] = (),
    precision: str = "keep",
    calibration: Calibration | None = None,
    keep_float: Sequence[str] = (),
    optimization: str | OptimizationLevel = "all",
    self_test: bool = False,
) -> Model:
    """Converts a model.

    `shapes` fixes inputs' sizes, `constants` turns inputs into constants, and `outputs` names the tensors to
    compute in place of the model's own outputs. `optimization` is "none", "basic", "extended" or "all".
    `max_dims` bounds open axes by name, and so fixes the working memory.
    `precision` is "keep", "fp16", "int8-weights" or "int8". The last needs `calibration`: typical inputs, as files,
    folders, arrays or dictionaries of arrays. `keep_float` names layers that are not to be reduced.
    `self_test` runs the source model and keeps a digest of its answers in the file, as the command line does.
    """
    levels = {key: level for level in OptimizationLevel for key in (level, level.name.lower())}
    if optimization not in levels:
        raise SdkGenError(f"optimization must be none, basic, extended or all, not {optimization!r}")
    if precision not in list(Precision):
        raise SdkGenError(f"precision must be keep, fp16, int8-weights or int8, not {precision!r}")
    options = ModelOptions(
        shapes or {},
        constants or {},
        _names(outputs),
        levels[optimization],
        max_dims or {},
        custom_operators,
        reduction=PrecisionOptions(Precision(precision), calibration, _names(keep_float)),
    )
    loaded = load_source(source)
    model = Conversion(loaded, options, silent).model
    if not self_test:
        return model
    reference = Reference(loaded, model, options.constants, TrialOptions())
    return with_self_test(model, reference if precision == Precision.KEEP else ReducedReference(reference))


def _names(given: Sequence[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())
