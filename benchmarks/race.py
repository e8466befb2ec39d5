"""Races generated libraries against onnxruntime, LiteRT, ncnn and MNN.

Batch 1, warm, through each engine's Python binding. The engines take turns in rounds, because a machine's speed
drifts, and a ratio is the median over the rounds of our time to that of the fastest peer whose answer is right.
It exits with 1 if a target is missed.
"""

import argparse
import json
import os
import platform
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path

from harness import standings
from harness.cases import SETS, Case, add_models_argument, chosen_models, load_case
from harness.engines import OURS, Entry
from harness.entries import our_entry, peer_entries, peer_versions
from harness.standings import OURS_ON_AVX2, Heat, threads_text
from harness.tables import report_targets
from harness.worker import EngineError, Worker

from runtime_py import InstructionSet

TURN_SECONDS = 0.04


def run_heat(case: Case, entries: Mapping[str, Entry], threads: int, rounds: int) -> Heat:
    heat = Heat(case.name, threads, {name: [] for name in entries}, {})
    with ExitStack() as stack:
        workers = {name: stack.enter_context(Worker()) for name in entries}
        for round_number in range(-1, rounds):
            for name in list(heat.seconds):
                try:
                    if round_number < 0:
                        workers[name].ask("load", entries[name], threads)
                        case.check(entries[name].engine, workers[name].ask("start"))
                        workers[name].ask("time_runs", TURN_SECONDS)
                    else:
                        heat.seconds[name].append(workers[name].ask("time_runs", TURN_SECONDS))
                except EngineError as error:
                    del heat.seconds[name]
                    heat.absent[name] = str(error)
    return heat


def race(case: Case, thread_counts: Sequence[int], rounds: int) -> Iterator[Heat]:
    with tempfile.TemporaryDirectory() as folder:
        ours = {OURS: our_entry(case, Path(folder))}
        if platform.machine().lower() in ("x86_64", "amd64"):
            settings = ours[OURS].settings | {"instruction_set": InstructionSet.AVX2}
            ours[OURS_ON_AVX2] = replace(ours[OURS], settings=settings)
        peers, unconverted = peer_entries(case)
        for threads in thread_counts:
            heat = run_heat(case, ours | peers, threads, rounds)
            heat.absent |= unconverted
            progress = f"{case.name}, {threads_text(threads)}: {heat.ratio():.2f} of {heat.best_peer}"
            print(progress, file=sys.stderr)
            yield heat


def describe_machine() -> str:
    details = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", details.read_text()) if details.exists() else None
    return f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, {platform.system()}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_models_argument(parser, list(SETS))
    parser.add_argument("--threads", type=int, action="append", help="may be repeated; 1 and 2 by default")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--save", type=Path, metavar="FILE.json", help="keep every round's times")
    parser.add_argument("--load", type=Path, metavar="FILE.json", help="report saved times, and run nothing")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    options = parser.parse_args()
    thread_counts = options.threads or [1, 2]
    if min(options.rounds, *thread_counts) < 1:
        parser.error("rounds and threads must be at least 1")

    if options.load:
        results = json.loads(options.load.read_text())
    else:
        results = {"machine": describe_machine(), "versions": peer_versions(), "heats": []}
        for name in chosen_models(options.models):
            results["heats"] += map(asdict, race(load_case(name), thread_counts, options.rounds))
            if options.save:
                options.save.write_text(json.dumps(results, indent=1))

    heats = [Heat(**fields) for fields in results["heats"]]
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    print(f"{results['machine']}. {versions}. The fastest peer is in bold.")
    for table in standings.tables(heats):
        print(f"\n{table}")
    if options.chart:
        options.chart.write_text(standings.chart(heats))
    is_wrong = any(OURS in heat.absent for heat in heats)
    return report_targets(list(standings.targets(heats))) or int(is_wrong)


if __name__ == "__main__":
    sys.exit(main())
