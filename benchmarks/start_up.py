"""Measures what it costs to get a first result, each time in a fresh process. It needs Linux.

The time runs from opening the model to its first result, less one warm run. The memory is how much the process's
anonymous memory has grown by then. Neither counts importing the engine, and the files are in the page cache.
Each ratio is to the peer that does best on that measure. It exits with 1 if a target is missed.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness.cases import Case, add_models_argument, chosen_models, load_case
from harness.engines import OURS, Entry
from harness.entries import our_entry, peer_entries, peer_versions
from harness.tables import Target, markdown_table, report_targets
from harness.worker import EngineError, Worker

MODELS = ("mobilenetv2_f32.onnx", "mobilenetv2_f32.tflite", "mobilenetv2_int8.tflite")
WARM_SECONDS = 0.05


class Cost(NamedTuple):
    milliseconds: float
    megabytes: float


MEASURES = ("time to the first result", "private memory")
LIMITS = (0.25, 0.20)


def measure_once(case: Case, entry: Entry) -> Cost:
    with Worker() as worker:
        worker.ask("load", entry, 1)
        before = worker.ask("private_bytes")
        outputs = worker.ask("start")
        growth = worker.ask("private_bytes") - before
        seconds = worker.ask("seconds_to_first_result") - worker.ask("time_runs", WARM_SECONDS)
    case.check(entry.engine, outputs)
    return Cost(seconds * 1e3, growth / 1e6)


def measure(case: Case, rounds: int) -> dict[str, Cost]:
    """The medians, for each engine that gives the right answer."""
    with tempfile.TemporaryDirectory() as folder:
        peers, absent = peer_entries(case)
        entries = {OURS: our_entry(case, Path(folder))} | peers
        costs: dict[str, list[Cost]] = {name: [] for name in entries}
        for _ in range(rounds):
            for name in list(costs):
                try:
                    costs[name].append(measure_once(case, entries[name]))
                except EngineError as error:
                    del costs[name]
                    absent[name] = str(error)
    for name, reason in absent.items():
        print(f"{case.name}: {name} is left out: {reason}", file=sys.stderr)
    if OURS not in costs or len(costs) < 2:
        sys.exit(f"There is nothing to compare for {case.name}.")
    return {name: Cost(*map(statistics.median, zip(*each, strict=True))) for name, each in costs.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_models_argument(parser, MODELS)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("rounds must be at least 1")
    versions = peer_versions()

    rows, targets = list[tuple[str, ...]](), []
    for name in chosen_models(options.models):
        costs = measure(load_case(name), options.rounds)
        for engine, cost in costs.items():
            rows.append((name, f"{engine} {versions.get(engine, '')}", *(f"{figure:.2f}" for figure in cost)))
        ours, best = costs.pop(OURS), map(min, zip(*costs.values(), strict=True))
        if name in MODELS:
            figures = zip(MEASURES, ours, best, LIMITS, strict=True)
            targets += [
                Target(f"{name}: {what}", mine / theirs, limit) for what, mine, theirs, limit in figures
            ]
    print(
        markdown_table(("Model", "Engine", "First result, less a warm run (ms)", "Private memory (MB)"), rows)
    )
    return report_targets(targets)


if __name__ == "__main__":
    sys.exit(main())
