"""What a user can choose, in groups that travel together."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from numpy.typing import ArrayLike

from runtime_py import OptimizationLevel
from runtime_py.tensors import Array

from .custom import CustomOperator
from .errors import SdkGenError

# A file, a folder of files, a model's only input, its inputs by name, or several of those.
Calibration = str | os.PathLike[str] | Array | Mapping[str, ArrayLike] | Iterable["Calibration"]


class Precision(StrEnum):
    """A file records one by its position here."""

    KEEP = "keep"
    FP16 = "fp16"
    INT8_WEIGHTS = "int8-weights"
    INT8 = "int8"


@dataclass(frozen=True)
class PrecisionOptions:
    """How to shrink a float model."""

    precision: Precision = Precision.KEEP
    calibration: Calibration | None = None
    float_layers: Sequence[str] = ()
    max_error: float | None = None  # A share of the answers' size. None stands for the precision's default.

    @property
    def error_limit(self) -> float:
        """The defaults only tell a reduction that has broken the model."""
        default = 0.05 if self.precision == Precision.FP16 else 0.5
        return default if self.max_error is None else self.max_error

    def __post_init__(self) -> None:
        if self.precision == Precision.INT8 and self.calibration is None:
            raise SdkGenError(
                "precision int8 needs typical inputs as calibration samples (--calibration); int8-weights needs none"
            )
        if self.precision != Precision.INT8 and self.calibration is not None:
            raise SdkGenError(f"calibration samples are for precision int8, not {self.precision}")
        if self.precision == Precision.KEEP and (self.float_layers or self.max_error is not None):
            option = "naming layers to keep in float" if self.float_layers else "--max-error"
            raise SdkGenError(f"{option} is for precision fp16, int8-weights or int8, not keep")


@dataclass(frozen=True)
class ModelOptions:
    """What to make of the source model."""

    shapes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    constants: Mapping[str, ArrayLike] = field(default_factory=dict)
    outputs: Sequence[str] = ()
    optimization: OptimizationLevel = OptimizationLevel.ALL
    max_dims: Mapping[str, int] = field(default_factory=dict)
    custom_operators: Sequence[CustomOperator] = ()
    custom_files: Sequence[Path] = ()  # Where the command line found them.
    reduction: PrecisionOptions = field(default_factory=PrecisionOptions)


@dataclass(frozen=True)
class TrialOptions:
    """What to run a model on: the user's files, or seeded inputs of these ranges and shapes."""

    files: Sequence[Path] = ()
    ranges: Mapping[str, Sequence[float]] = field(default_factory=dict)
    shapes: Mapping[str, Sequence[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class PackageOptions:
    """What the packages are called. An empty field is derived from the name."""

    name: str
    version: str = "1.0.0"
    license: str = "Proprietary"
    java_package: str = ""
    class_prefix: str = ""
