#!/usr/bin/env python3
"""Runs, times and tests the model. Apart from --verify, it needs only Python and numpy.

    python3 run.py                             self-test
    python3 run.py input.npy -o outputs.npz    run, and save the outputs
    python3 run.py --benchmark --threads 4     time it
    python3 run.py --compare input.npy         compare the C runtime with numpy
    python3 run.py --verify model.tflite       compare with the source model, in LiteRT or tflite-runtime

The exit status is 0 on success, 1 if the answers differ, and 2 on bad input.
"""

import argparse
import json
import logging
import math
import sys
import time
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NoReturn

try:
    import numpy as np

    from runtime_py import ElementType, Error, Session, Status, TensorInfo
    from runtime_py.input_files import converted, load_inputs, storable
    from runtime_py.kernels.casting import NARROW_FLOATS
    from runtime_py.prebuilt import choose_library, open_session
    from runtime_py.program import Program, TestInput
    from runtime_py.reader import read_program
    from runtime_py.self_test import seeded_inputs
    from runtime_py.tensors import Array, shape_text
    from runtime_py.verification.candidate import Candidate
    from runtime_py.verification.checks import CannotRunError, Check, Outcome, overall_outcome
    from runtime_py.verification.judging import judge
    from runtime_py.verification.litert import TfliteModel, installed_runtime, is_tflite, read_whole_tflite
    from runtime_py.verification.reduced import check_growth, check_limit, relative_errors, with_own_answers
    from runtime_py.verification.tolerances import SHARE_OF_RANGE, as_numbers
    from runtime_py.verification.trials import Oracle, frame_seeds, trial_from, watched_names
except ImportError as fault:
    NEEDS = "Python 3.11, numpy (sudo apt install python3-numpy) and the runtime_py folder beside it"
    print(f"error: {fault}; run.py needs {NEEDS}", file=sys.stderr)
    sys.exit(2)

NAME = "{{ name }}"
FOLDER = Path(__file__).resolve().parent
SUCCESS, ANSWERS_DIFFER, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130
WARM_UP_RUNS = 3
VALUES_SHOWN = 5


class Options(argparse.Namespace):
    inputs: list[Path]
    output: Path | None
    self_test: bool
    benchmark: bool
    compare: bool
    verify: Path | None
    runs: int
    tolerance: float
    threads: int
    model: Path
    library: Path | None
    numpy: bool
    verbose: bool
    json: bool


@dataclass(frozen=True)
class Report:
    """The same findings for a person and for --json."""

    lines: list[str]
    facts: dict[str, Any]
    status: int = SUCCESS


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Error(f"{message}; see --help")


def parse_options() -> Options:
    parser = Parser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False)
    add = parser.add_argument
    add("inputs", nargs="*", type=Path, metavar="INPUT", help=".npy files in order, or .npz files by name")
    add_task = parser.add_mutually_exclusive_group().add_argument
    add_task("-o", "--output", type=Path, metavar="FILE", help="save the outputs as .npz, or one as .npy")
    add_task("--self-test", action="store_true", help="check the answers against the source model's")
    add_task("--benchmark", action="store_true", help="time the model, on INPUT or seeded inputs")
    add_task("--compare", action="store_true", help="compare C with numpy, on INPUT or seeded inputs")
    add_task("--verify", type=Path, metavar="FILE", help="compare with this .tflite source, likewise")
    add("--runs", type=int, default=50, metavar="N", help="how many runs to time (default: 50)")
    add(
        "--tolerance",
        type=float,
        default=SHARE_OF_RANGE,
        metavar="SHARE",
        help="of an output's range, for --compare (default: %(default)g)",
    )
    add("--threads", type=int, default=1, metavar="N", help="for the C runtime (default: 1)")
    add("--model", type=Path, default=FOLDER / f"{NAME}.sdkm", metavar="FILE", help="another .sdkm file")
    add_runtime = parser.add_mutually_exclusive_group().add_argument
    add_runtime("--library", type=Path, metavar="FILE", help="another build of the C runtime")
    add_runtime("--numpy", action="store_true", help="use the numpy runtime")
    add("--verbose", action="store_true", help="show the runtime's log")
    add("--json", action="store_true", help="report as JSON")
    options = parser.parse_intermixed_args(namespace=Options())
    if options.self_test and options.inputs:
        parser.error("the self-test has inputs of its own; use --compare to check yours")
    if options.output and options.output.suffix not in (".npy", ".npz"):
        parser.error(f"the output must be a .npz or .npy file, not {options.output}")
    if options.runs < 1:
        parser.error(f"--runs must be at least 1, not {options.runs}")
    if not 0 <= options.tolerance < math.inf:
        parser.error(f"--tolerance must be a number from 0 up, not {options.tolerance}")
    return options


def self_test(session: Session, options: Options) -> Report:
    try:
        session.self_test()
    except Error as error:
        if error.status != Status.SELF_TEST_FAILED:
            raise
        message = str(error)
        return Report(
            [message[0].upper() + message[1:]], {"outcome": "failed", "note": message}, ANSWERS_DIFFER
        )
    return Report(["The self-test passed."], {"outcome": "passed"})


def run(session: Session, options: Options) -> Report:
    outputs = session.run(load_inputs(options.inputs, session.inputs))
    lines, summaries = [], {}
    for info in session.outputs:
        array, type_name = outputs[info.name], info.element_type.name.lower()
        is_text = info.element_type == ElementType.STRING
        shown = show_strings(array) if is_text else show_numbers(array, info.labels)
        lines += [f"{info.name!r}: {type_name} {shape_text(array.shape)}", *shown.lines]
        summaries[info.name] = {"element_type": type_name, "shape": array.shape, **shown.facts}
    if options.output:
        save_outputs(outputs, options.output)
        lines.append(f"Saved {options.output}")
    return Report(lines, {"outputs": summaries, "saved": options.output})


def show_strings(array: Array) -> Report:
    first = list(enumerate(array.reshape(-1)[:VALUES_SHOWN]))
    lines = [f"  [{index}] {text!r}" for index, text in first]
    return Report(lines, {"first": [{"index": index, "value": text} for index, text in first]})


def show_numbers(array: Array, labels: Sequence[str]) -> Report:
    """The largest, each with its position in the flattened array and any class that it stands for."""
    values, lines, largest = as_numbers(array).reshape(-1), [], []
    for index in np.argsort(-values.astype(np.float64), kind="stable")[:VALUES_SHOWN].tolist():
        value = values[index].item()
        line, facts = f"  [{index}] {value:.7g}", {"index": index, "value": json_number(value)}
        if labels:
            facts["label"] = labels[index % len(labels)]
            line += f" ({facts['label']!r})"
        lines.append(line)
        largest.append(facts)
    return Report(lines, {"largest": largest})


def save_outputs(outputs: Mapping[str, Array], path: Path) -> None:
    if path.suffix == ".npy" and len(outputs) > 1:
        raise Error(f"a .npy file holds one array, and the model has {len(outputs)} outputs; use .npz")
    arrays = {name: storable(array) for name, array in outputs.items()}
    try:
        if path.suffix == ".npy":
            np.save(path, next(iter(arrays.values())), allow_pickle=False)
            return
        # np.savez takes names as keywords, so it would refuse an output called "file".
        with zipfile.ZipFile(path, "w") as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}") from None


def benchmark(session: Session, options: Options) -> Report:
    inputs = given_or_seeded_inputs(session, options)
    marks = [time.perf_counter()]
    for _ in range(WARM_UP_RUNS + options.runs):
        session.run(inputs)
        marks.append(time.perf_counter())
    best, median, p90 = np.percentile(np.diff(marks)[WARM_UP_RUNS:] * 1000, [0, 50, 90]).tolist()
    shapes = {name: array.shape for name, array in inputs.items()}
    lines = [f"Input {name!r}: {shape_text(shape)}" for name, shape in shapes.items()]
    lines.append(
        f"Median {median:.3f} ms, best {best:.3f}, 90th percentile {p90:.3f}, of {options.runs} runs"
    )
    times = {"best_ms": best, "median_ms": median, "p90_ms": p90}
    return Report(lines, {"input_shapes": shapes, "runs": options.runs, **times})


def compare(session: Session, options: Options) -> Report:
    if session.instruction_set is None:
        raise Error("there is nothing to compare numpy with, since no C library is in use")
    inputs = given_or_seeded_inputs(session, options)
    with open_session(options.model) as reference:
        trial = trial_from(inputs, reference.run(inputs), options.tolerance)
    return report_checks(judge("against numpy", [session.run(inputs)], [trial]))


def verify(session: Session, options: Options) -> Report:
    assert options.verify
    data = options.model.read_bytes()
    program, _ = read_program(memoryview(data))
    source, names = read_source(options.verify, program), watched_names(program)
    candidate = Candidate(
        program, data, partial(open_session, library=options.library, threads=options.threads)
    )
    subject, oracle = f"against {installed_runtime()}", Oracle(source, names, {})
    trials, frames, costs = [oracle.answer(given_or_seeded_inputs(session, options))], [], []
    if program.state_size:
        inputs = (draw_inputs(session, program, seed) for seed in frame_seeds(program.self_test.seed))
        frames = Oracle(source, names, {}).stream(inputs)
    if program.reduction.precision:
        in_numpy, sources = Candidate(program, data, open_session), trials
        trials, frames = (
            each and with_own_answers(program, each, in_numpy.run(trial.inputs for trial in each))
            for each in (trials, frames)
        )
        subject, costs = "against numpy", check_cost(program, relative_errors(trials, sources), options)
        if session.instruction_set is None:
            return report_checks(costs)
    checks = candidate.compare(subject, trials, oracle)
    if frames:
        checks += candidate.compare_stream(subject, frames, oracle)
    return report_checks(costs + checks)


def check_cost(program: Program, errors: Mapping[str, float], options: Options) -> list[Check]:
    """Seeded inputs may lie far outside the calibrated ranges, so on those only a change in the error tells."""
    recorded = zip(watched_names(program), program.reduction.self_test_errors, strict=False)
    if program.reduction.self_test_errors and not options.inputs:
        return check_growth(errors, {name: error for name, error in recorded if name in errors})
    where = "on your inputs" if options.inputs else "on seeded inputs"
    return check_limit(program, errors, program.reduction.max_error, where)


def read_source(path: Path, program: Program) -> TfliteModel:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None
    if not is_tflite(data):
        raise Error(f"{path} is not a TFLite model; for other sources there is the self-test")
    if not (model := read_whole_tflite(data)):
        raise Error(f"{path} is a TFLite model that is damaged or cut short")
    source, inputs = TfliteModel(model, data), {port.name for port in program.inputs}
    if odd := {*inputs, *watched_names(program)} - source.numbers.keys():
        raise Error(f"{path} is not the model that this was made from: it has no tensor {min(odd)!r}")
    if pinned := source.input_names - inputs:
        raise Error(f"input {min(pinned)!r} was made a constant, whose value only `sdk-gen verify` knows")
    return source


def report_checks(checks: Sequence[Check]) -> Report:
    lines = []
    for subject, group in groupby(checks, lambda check: check.subject):
        lines.append(f"{subject[0].upper()}{subject[1:]}:")
        for check in group:
            name = "" if check.tensor is None else f"{check.tensor!r}: "
            error = (
                ""
                if check.error is None
                else f", largest error {check.error:.2g} (up to {check.tolerance:.2g} allowed)"
            )
            lines.append(f"  {name}{check.outcome}{error}{check.note and '; '}{check.note}")
    outcome = overall_outcome(checks)
    status = ANSWERS_DIFFER if outcome == Outcome.FAILED else SUCCESS
    return Report(lines, {"outcome": outcome, "checks": list(map(asdict, checks))}, status)


def given_or_seeded_inputs(session: Session, options: Options) -> dict[str, Array]:
    if options.inputs:
        return load_inputs(options.inputs, session.inputs)
    program, _ = read_program(memoryview(options.model.read_bytes()))
    return draw_inputs(session, program, program.self_test.seed or 1)


def draw_inputs(session: Session, program: Program, seed: int) -> dict[str, Array]:
    if program.self_test.inputs:
        return seeded_inputs(seed, program.self_test.inputs, session.inputs, program.strings)
    for info in session.inputs:
        if any(isinstance(length, str) for length in info.shape):
            raise Error(f"input {info.name!r} is {info}, so give a file to settle its size")
    recipes = [TestInput(tuple(map(int, info.shape)), *range_of(info)) for info in session.inputs]
    # Drawn as floats where the type is narrow, since numpy may know it only as bits.
    drawn = [
        replace(info, element_type=ElementType.FLOAT32) if info.element_type in NARROW_FLOATS else info
        for info in session.inputs
    ]
    inputs = seeded_inputs(seed, recipes, drawn, program.strings)
    return {
        info.name: converted(info.name, inputs[info.name], info.element_type.dtype) for info in session.inputs
    }


def range_of(info: TensorInfo) -> tuple[int, int]:
    """Quantised values of 0 and 1 would be all but constant."""
    if not info.scale:
        return 0, 1
    limits = np.iinfo(info.element_type.dtype)
    return max(limits.min, -(2**15)), min(limits.max, 2**15)


def json_number(value: float) -> float | str:
    """JSON has no NaN or infinity."""
    return value if math.isfinite(value) else str(value)


def carry_out(options: Options) -> Report:
    if options.benchmark:
        task = benchmark
    elif options.compare:
        task = compare
    elif options.verify:
        task = verify
    else:
        task = run if options.inputs or options.output else self_test
    options.library = library = None if options.numpy else options.library or choose_library(FOLDER, NAME)
    with open_session(options.model, library, options.threads) as session:
        report = task(session, options)
    if session.instruction_set is None:
        heading, runtime = "numpy", {"runtime": "numpy", "library": None, "threads": 1}
    else:
        instructions = session.instruction_set.name.lower()
        heading = f"{library} ({instructions}, {options.threads} thread{'s' * (options.threads > 1)})"
        runtime = {"runtime": instructions, "library": str(library), "threads": options.threads}
    return Report([f"Runtime: {heading}", *report.lines], runtime | report.facts, report.status)


def main() -> int:
    try:
        options = parse_options()
        level = logging.DEBUG if options.verbose else logging.WARNING
        logging.basicConfig(level=level, format="%(levelname)s: %(message)s")
        report = carry_out(options)
    except (Error, CannotRunError, MemoryError) as error:
        message = str(error) or "memory ran out"
        print(f"error: {message}", file=sys.stderr)
        if "--json" in sys.argv:
            print(json.dumps({"error": message}))
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    text = json.dumps(report.facts, indent=2, default=str) if options.json else "\n".join(report.lines)
    # A tensor's name may have letters that the terminal lacks.
    print(text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))
    return report.status


if __name__ == "__main__":
    sys.exit(main())
