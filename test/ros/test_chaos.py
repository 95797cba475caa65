"""A short run of benchmarks/chaos.py."""

import subprocess
import sys

import pytest

from support.shared import ROOT


@pytest.mark.timeout(900)
def test_no_orphan_overlap_or_hang():
    command = [sys.executable, "-m", "benchmarks.chaos", "300"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    for row in ("| orphans | 0 |", "| overlaps | 0 |", "| server restarts | 2 |", "| canceled |"):
        assert row in run.stdout


@pytest.mark.timeout(900)
def test_no_orphan_or_overlap_when_the_executor_is_killed():
    command = [sys.executable, "-m", "benchmarks.chaos_kills", "4"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    for row in ("| orphans | 0 |", "| overlaps | 0 |", "| kills | 4 |", "guardian too | 1 |"):
        assert row in run.stdout
