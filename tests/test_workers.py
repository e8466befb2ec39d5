"""How the thread pool shares work out."""

from support.tools import ROOT, run, tool


def test_a_small_job_wakes_nobody_and_a_slow_helper_loses_its_share(tmp_path):
    source, program = ROOT / "tests/c/workers.c", tmp_path / "workers"
    run(tool("clang-19"), "-std=c11", "-O1", source, "-lm", "-pthread", "-o", program)
    assert run("timeout", "60", program).stdout.split() == ["asleep", "awake", "11", "1"]
