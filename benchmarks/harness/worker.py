"""Runs one engine in a process of its own, so that its crashes, threads and memory stay its own.

`Worker` starts this module and sends it pickled requests, each the name of a method of `Runner` and its arguments.
"""

import importlib
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import runtime_py
from runtime_py.tensors import Array

from .engines import ENGINES, Entry

_LEAST_RUNS = 2
# A running thread's time is counted at each tick of the scheduler, so a look must be longer than one.
_IDLE_SECONDS, _IDLE_ATTEMPTS = 0.012, 50


class EngineError(Exception):
    """Why an engine is out: it could not convert or run the model, or its answer is wrong."""


class Runner:
    def load(self, entry: Entry, threads: int) -> None:
        """The engine's import is no part of what `start` measures."""
        self.entry, self.threads = entry, threads
        importlib.import_module(ENGINES[entry.engine].module)
        if threads == 1 and sys.platform == "linux":
            # Cores differ, so every engine gets the same one.
            os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    def start(self) -> list[Array]:
        began = time.perf_counter()
        self.run = ENGINES[self.entry.engine].open(self.entry, self.threads)
        outputs = self.run()
        self.start_seconds = time.perf_counter() - began
        return outputs

    def seconds_to_first_result(self) -> float:
        return self.start_seconds

    def private_bytes(self) -> int:
        """What the system could not drop and read again from a file."""
        fields = dict(line.split(":", 1) for line in Path("/proc/self/smaps_rollup").read_text().splitlines())
        return int(fields["Anonymous"].split()[0]) * 1024

    def time_runs(self, seconds: float) -> float:
        """The median, after a run that wins the caches back from the other engines."""
        self.run()
        times: list[float] = []
        end = time.perf_counter() + seconds
        while (began := time.perf_counter()) < end or len(times) < _LEAST_RUNS:
            self.run()
            times.append(time.perf_counter() - began)
        if self.threads > 1:
            _wait_until_idle()
        return statistics.median(times)

    def mark_a_run(self) -> None:
        """An emulator that counts instructions reports at each getppid()."""
        os.getppid()
        self.run()
        os.getppid()


def _wait_until_idle() -> None:
    """Thread pools spin for a while after a run, and would take a core from the next engine."""
    for _ in range(_IDLE_ATTEMPTS):
        used = time.process_time()
        time.sleep(_IDLE_SECONDS)
        if time.process_time() - used < _IDLE_SECONDS / 10:
            return


class Worker:
    def __init__(
        self, python: Sequence[str] = (sys.executable,), environment: Mapping[str, str] | None = None
    ) -> None:
        roots = (Path(__file__).parents[1], Path(runtime_py.__file__).parents[1])
        # Otherwise numpy starts threads that spin.
        ours = {"PYTHONPATH": os.pathsep.join(map(str, roots)), "OPENBLAS_NUM_THREADS": "1"}
        self._log = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115
        self._process = subprocess.Popen(
            [*python, "-c", f"import {__name__}; {__name__}.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, **ours, **(environment or {})},
        )

    def ask(self, method: str, *arguments: object) -> Any:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump((method, arguments), self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError):
            raise EngineError(describe_failure(self._process.wait(), self.log())) from None

    def log(self) -> str:
        self._log.seek(0)
        return self._log.read()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):
            self._process.communicate()
        self._log.close()


def describe_failure(status: int, log: str) -> str:
    return f"it crashed with signal {-status}" if status < 0 else log.strip().rpartition("\n")[2][:200]


def serve() -> None:
    # Engines print, so the replies get a copy of standard output and the original joins the log.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    runner = Runner()
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        method, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(getattr(runner, method)(*arguments), replies)
        replies.flush()
