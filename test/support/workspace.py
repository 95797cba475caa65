"""bt_py as colcon installs it."""

import os
import shutil
import subprocess

import pytest

from support.shared import ROOT


@pytest.fixture(scope="session")
def env(tmp_path_factory):
    """The environment of a sourced workspace in which bt_py has been built from a copy."""
    pytest.importorskip("launch_ros", reason="needs a full ROS 2: the wheels have no launch")
    if not (shutil.which("colcon") and shutil.which("ros2")):
        pytest.skip("needs colcon and the ros2 command")
    workspace = tmp_path_factory.mktemp("workspace")
    source = workspace / "src/bt_py"
    for folder in ("bt_py", "bt_py_pytest", "config", "deploy", "launch", "resource"):
        shutil.copytree(ROOT / folder, source / folder)
    for file in ("LICENSE", "package.xml", "setup.cfg", "setup.py"):
        shutil.copy(ROOT / file, source)
    clean = dict(os.environ)
    for name in ("PATH", "PYTHONPATH"):
        kept = [each for each in clean.get(name, "").split(":") if not each.startswith(str(ROOT))]
        clean[name] = ":".join(kept)
    script = "colcon build >&2 && source install/setup.bash && env -0"
    listing = subprocess.check_output(["bash", "-c", script], cwd=workspace, env=clean, text=True)
    return dict(each.split("=", 1) for each in listing.split("\0") if each)
