"""Counts the ARM instructions in one inference, ours against the source runtime's. Counts are not time.

It needs a command that runs a 64-bit ARM Python under an emulator, with numpy, onnxruntime and ai-edge-litert.
The command takes the processor from $CPU, passes on $PYTHONPATH, and at each getppid() prints "instructions N"
on standard error: the count since the last. It exits with 1 if a target is missed.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.cases import Case, add_models_argument, chosen_models, load_case
from harness.engines import ENGINES, Entry
from harness.entries import our_entry, source_entry
from harness.tables import Target, markdown_table, report_targets
from harness.worker import EngineError, Worker

from sdk_gen.build.raspberry_pi import TARGETS
from sdk_gen.build.toolchain import build_library
from sdk_gen.emit.runtime import runtime_sources

MODELS = (
    "mobilenetv2_f32.tflite",
    "mobilenetv2_int8.tflite",
    "mp_face_detect.tflite",
    "ppocrv4_rec.onnx",
    "tiny_vww_int8.tflite",
)
CPUS = ("cortex-a76", "cortex-a72")
MEAN_LIMIT = 0.90


def count(case: Case, entry: Entry, python: str, cpu: str) -> int:
    """Of the second run, since the first also plans and packs."""
    try:
        with Worker([python], {"CPU": cpu}) as worker:
            worker.ask("load", entry, 1)
            case.check(entry.engine, worker.ask("start"))
            worker.ask("mark_a_run")
            counts = re.findall(r"^instructions (\d+)$", worker.log(), re.MULTILINE)
    except EngineError as error:
        sys.exit(f"{entry.engine} failed on {case.name} for {cpu}: {error}")
    if not counts:
        sys.exit(f"{python} printed no count of instructions.")
    return int(counts[-1])


def installed_versions(python: str) -> dict[str, str]:
    """Of the source runtimes in the ARM Python, by engine."""
    engines = ("onnxruntime", "LiteRT")
    script = "import sys, importlib.metadata as m; print(*map(m.version, sys.argv[1:]))"
    found = subprocess.check_output([python, "-c", script, *(ENGINES[e].package for e in engines)], text=True)
    return dict(zip(engines, found.split(), strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_models_argument(parser, MODELS)
    parser.add_argument(
        "--python", default=os.environ.get("SDK_GEN_ARM_PYTHON"), help="or $SDK_GEN_ARM_PYTHON"
    )
    parser.add_argument("--cpu", action="append", help=f"may be repeated; {' and '.join(CPUS)} by default")
    options = parser.parse_args()
    if not options.python or not shutil.which(options.python):
        parser.error("name the command that runs an ARM Python, with --python or $SDK_GEN_ARM_PYTHON")
    names, versions = chosen_models(options.models), installed_versions(options.python)

    ratios: dict[str, list[float]] = {cpu: [] for cpu in options.cpu or CPUS}
    rows = []
    for case in map(load_case, names):
        library = build_library("sdkm", runtime_sources("sdkm", case.model), TARGETS["aarch64"])
        peer = source_entry(case)
        peer_name = f"{peer.engine} {versions[peer.engine]}"
        for cpu in ratios:
            # Emulation is slow, and the peer's count does not change.
            kept = case.cache(peer_name, cpu) / "instructions.txt"
            if not kept.exists():
                kept.write_text(str(count(case, peer, options.python, cpu)))
            with tempfile.TemporaryDirectory() as folder:
                ours = count(case, our_entry(case, Path(folder), library), options.python, cpu)
            theirs = int(kept.read_text())
            ratios[cpu].append(ours / theirs)
            rows.append(
                (
                    case.name,
                    cpu,
                    f"{ours / 1e6:.2f}",
                    f"{theirs / 1e6:.2f}",
                    peer_name,
                    f"{ours / theirs:.2f}",
                )
            )
            print(f"{case.name}, {cpu}: {ours / theirs:.2f}", file=sys.stderr)
    print(markdown_table(("Model", "Processor", "sdk-gen (M)", "Peer (M)", "Peer", "Ratio"), rows))
    targets = [
        Target(f"Instructions on {cpu}: geometric mean", statistics.geometric_mean(ratios[cpu]), MEAN_LIMIT)
        for cpu in CPUS
        if cpu in ratios and set(names) == set(MODELS)
    ]
    return report_targets(targets)


if __name__ == "__main__":
    sys.exit(main())
