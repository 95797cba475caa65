"""What every command does when its output cannot be written."""

import os
import subprocess
import sys

import pytest

from support.loading import document
from support.shared import ROOT


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")
@pytest.mark.parametrize("command", ["palette", "check", "show", "run", "--help"])
def test_a_full_disk_is_one_message(command, tmp_path):
    path = tmp_path / "tree.xml"
    path.write_text(document("<Fallback><AlwaysSuccess/><AlwaysFailure/></Fallback>"))
    arguments = [command] if command == "palette" else [command, str(path)]
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "bt_py.cli", *arguments],
            cwd=ROOT,
            env={name: text for name, text in os.environ.items() if name != "PYTHONUNBUFFERED"},
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert done.stderr.endswith("bt_py: error: cannot write the output: No space left on device\n")
