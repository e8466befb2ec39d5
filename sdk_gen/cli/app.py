"""The commands, as the user types them."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from runtime_py.verification.checks import Outcome, overall_outcome

from ..commands import bench, generate, inspect, verify
from ..emit.naming import default_sdk_name
from ..emit.package_names import checked_package_options
from ..errors import SdkGenError
from ..options import PackageOptions, Precision
from ..packages import PLATFORMS
from ..version import VERSION
from . import arguments as given
from . import display

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"sdk-gen {VERSION}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Turns a model into a small, fast, verified SDK."""


@app.command("generate")
def _generate(
    models: Annotated[list[Path], Argument(metavar="MODEL", help="An .onnx or .tflite file.")],
    folder: Annotated[
        Path, Option("-o", "--out", metavar="DIR", help="Gets a folder for each platform.")
    ] = Path("out"),
    platforms: given.Platforms = None,
    name: Annotated[
        str | None,
        given.package_option("--name", "Prefixes every symbol and file. By default, the model file's."),
    ] = None,
    version: Annotated[
        str, given.package_option("--version", "The packages' version.")
    ] = PackageOptions.version,
    licence: Annotated[
        str, given.package_option("--license", "The packages' licence, e.g. MIT.")
    ] = PackageOptions.license,
    java_package: Annotated[str, given.package_option("--java-package", "By default, sdkgen.NAME.")] = "",
    class_prefix: Annotated[
        str, given.package_option("--class-prefix", "Starts class names. By default, Name.")
    ] = "",
    max_size: Annotated[
        str | None,
        given.package_option("--max-size", "Fail if a library is larger, e.g. 64KB."),
    ] = None,
    shapes: given.Shapes = None,
    constants: given.Constants = None,
    outputs: given.Outputs = None,
    max_dims: given.MaxDims = None,
    custom_files: given.CustomFiles = None,
    precision: given.ChosenPrecision = Precision.KEEP,
    calibration: given.CalibrationFiles = None,
    float_layers: given.FloatLayers = None,
    max_error: given.MaxError = None,
    optimization: given.Optimization = "all",
    ranges: given.Ranges = None,
    inputs: given.InputFiles = None,
    verifies: Annotated[
        bool, Option("--verify/--no-verify", help="Write nothing unless the answers are right.")
    ] = True,
    as_json: given.Json = False,
) -> None:
    """Slim a model, then build and verify an SDK for it."""
    if len(models) > 1:
        raise SdkGenError("this version takes one model for each SDK")
    name = default_sdk_name(models[0].stem) if name is None else name
    reduction = given.precision_options(precision, calibration, float_layers, max_error)
    with display.progress() as progress:
        result = generate.generate(
            models[0],
            folder,
            list(dict.fromkeys(map(str, platforms or PLATFORMS))),
            given.model_options(shapes, constants, outputs, optimization, max_dims, custom_files, reduction),
            checked_package_options(PackageOptions(name, version, licence, java_package, class_prefix)),
            given.trial_options(inputs, ranges),
            verifies=verifies,
            max_size=None if max_size is None else given.byte_count(max_size),
            progress=progress,
        )
    display.show_generated(result, as_json)
    raise typer.Exit(0 if result.written else 1)


@app.command("slim")
def _slim(
    model: Annotated[Path, Argument(metavar="MODEL", help="An .onnx or .tflite file.")],
    file: Annotated[Path, Option("-o", "--out", metavar="FILE.sdkm", help="Where to write it.")],
    shapes: given.Shapes = None,
    constants: given.Constants = None,
    outputs: given.Outputs = None,
    max_dims: given.MaxDims = None,
    custom_files: given.CustomFiles = None,
    precision: given.ChosenPrecision = Precision.KEEP,
    calibration: given.CalibrationFiles = None,
    float_layers: given.FloatLayers = None,
    max_error: given.MaxError = None,
    optimization: given.Optimization = "all",
    ranges: given.Ranges = None,
    inputs: given.InputFiles = None,
    as_json: given.Json = False,
) -> None:
    """Write only the model file: a retrained model for an SDK that is already built, say."""
    reduction = given.precision_options(precision, calibration, float_layers, max_error)
    options = given.model_options(shapes, constants, outputs, optimization, max_dims, custom_files, reduction)
    with display.progress() as progress:
        result = generate.slim_to_file(model, file, options, given.trial_options(inputs, ranges), progress)
    display.show_generated(result, as_json)
    raise typer.Exit(0 if result.written else 1)


@app.command("inspect")
def _inspect(
    path: Annotated[Path, Argument(metavar="MODEL | FILE.sdkm | DIR")],
    shapes: given.Shapes = None,
    constants: given.Constants = None,
    outputs: given.Outputs = None,
    max_dims: given.MaxDims = None,
    custom_files: given.CustomFiles = None,
    precision: given.ChosenPrecision = Precision.KEEP,
    calibration: given.CalibrationFiles = None,
    float_layers: given.FloatLayers = None,
    optimization: given.Optimization = "all",
    ranges: given.Ranges = None,
    inputs: given.InputFiles = None,
    as_json: given.Json = False,
) -> None:
    """Show a model's inputs, outputs, operators and sizes, and what a lower precision would cost."""
    reduction = given.precision_options(precision, calibration, float_layers, None)
    options = given.model_options(shapes, constants, outputs, optimization, max_dims, custom_files, reduction)
    with display.progress() as progress:
        facts = inspect.inspect(path, options, given.trial_options(inputs, ranges), progress)
    display.show_facts(facts, as_json)


@app.command("verify")
def _verify(
    folder: given.Folder,
    model: Annotated[Path | None, Option(metavar="FILE", help="The source model, if it has moved.")] = None,
    shapes: given.TrialShapes = None,
    ranges: given.Ranges = None,
    inputs: given.InputFiles = None,
    as_json: given.Json = False,
) -> None:
    """Compare each package's answers with the source model's."""
    with display.progress() as progress:
        checks = verify.verify(folder, model, given.trial_options(inputs, ranges, shapes), progress)
    display.show_checks(checks, as_json)
    raise typer.Exit(1 if overall_outcome(checks) == Outcome.FAILED else 0)


@app.command("bench")
def _bench(
    folder: given.Folder,
    threads: Annotated[int, Option(min=1, help="Counting the caller's.")] = 1,
    runs: Annotated[int, Option(min=1, help="How many to time.")] = 50,
    shapes: given.TrialShapes = None,
    ranges: given.Ranges = None,
    inputs: given.InputFiles = None,
    as_json: given.Json = False,
) -> None:
    """Time the model on this machine."""
    display.show_timing(
        bench.bench(folder, given.trial_options(inputs, ranges, shapes), threads, runs), as_json
    )
