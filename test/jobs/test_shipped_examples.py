"""The tests that come with an example, as its user runs them."""

import subprocess
import sys

from support.shared import ROOT


def test_the_tending_examples_own_tests_pass_and_check_finds_nothing():
    for command in (["pytest", "-q"], ["bt_py.cli", "check", "--params", "robot.yaml"]):
        done = subprocess.run(
            [sys.executable, "-m", *command],
            cwd=ROOT / "config/tending",
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0 and "warning" not in done.stdout, done.stdout + done.stderr
