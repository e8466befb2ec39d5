"""`slim` and `generate`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from runtime_py.program import FILE_IDENTIFIER
from runtime_py.verification.checks import Check, Outcome, overall_outcome

from ..api import slim_source
from ..emit.sdk import Sdk
from ..errors import SdkGenError
from ..facts import ModelFacts, facts_about
from ..files import write_tree
from ..importers import load_source
from ..manifest import PackageRecord, hash_file, library_sizes
from ..model import Model
from ..options import ModelOptions, PackageOptions, TrialOptions
from ..output_folder import publish, staging_area
from ..packages import PLATFORMS
from ..verify.self_test import with_self_test
from ..verify.trials import Reference
from . import Progress
from .verify import check_packages

_NO_SELF_TEST = "the model has no self-test, since the source runtime gave no telling answer to seeded inputs"


@dataclass(frozen=True)
class Generated:
    model: ModelFacts
    checks: list[Check]
    over_budget: list[str]
    warnings: list[str]
    written: list[Path]  # Empty if a check failed or a budget was exceeded.


def slim_to_file(
    path: Path, output: Path, options: ModelOptions, trial_options: TrialOptions, progress: Progress
) -> Generated:
    if output.is_file():
        with output.open("rb") as file:
            if (start := file.read(8)) and start[4:] != FILE_IDENTIFIER:
                raise SdkGenError(
                    f"{output} is in the way, and is not a .sdkm file; move it, or choose another name"
                )
    model, _, facts = _convert(path, options, trial_options, progress)
    model.save(output)
    return Generated(facts, [], [], [] if facts.has_self_test else [_NO_SELF_TEST], [output])


def generate(
    path: Path,
    folder: Path,
    platforms: Sequence[str],
    model_options: ModelOptions,
    package_options: PackageOptions,
    trial_options: TrialOptions,
    *,
    verifies: bool,
    max_size: int | None,
    progress: Progress,
) -> Generated:
    with staging_area(folder) as staging:
        model, reference, facts = _convert(path, model_options, trial_options, progress)
        sdk, records, source_hash = Sdk(package_options, model), {}, hash_file(path)
        warnings = [] if facts.has_self_test else [_NO_SELF_TEST]
        for platform in platforms:
            progress(f"Building {platform}")
            package = PLATFORMS[platform].make(sdk)
            write_tree(staging / platform, package.files)
            warnings += package.warnings
            records[platform] = PackageRecord(
                package_options,
                str(path.absolute()),
                source_hash,
                {name: np.asarray(array).tolist() for name, array in reference.constants.items()},
                {name: list(ends) for name, ends in trial_options.ranges.items()},
                facts.source_operators,
                package.model_path,
                dict(package.library_sizes),
                {name: hash_file(staging / platform / name) for name in sorted(package.files)},
                [str(file.absolute()) for file in model_options.custom_files],
            )
        sizes = library_sizes(records)
        over_budget = [library for library, size in sizes.items() if max_size is not None and size > max_size]
        checks = list(check_packages(staging, platforms, sdk, reference, progress)) if verifies else []
        is_good = overall_outcome(checks) != Outcome.FAILED and not over_budget
        if is_good:
            warnings += publish(folder, staging, records)
    written = [folder / platform for platform in platforms if is_good]
    return Generated(replace(facts, library_bytes=sizes), checks, over_budget, warnings, written)


def _convert(
    path: Path, options: ModelOptions, trial_options: TrialOptions, progress: Progress
) -> tuple[Model, Reference, ModelFacts]:
    progress(f"Slimming {path.name}")
    source = load_source(path)
    model = slim_source(source, options)
    progress("Running the source model")
    reference = Reference(source, model, options.constants, trial_options)
    model = with_self_test(model, reference)
    return model, reference, facts_about(model, source.operator_counts())
