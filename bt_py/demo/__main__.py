"""Runs the executor, the demo robot and a client. Each `name:=value` argument sets a parameter."""

from __future__ import annotations

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from bt_py.executor.main import main as run_executor


def find_config() -> Path:
    """Return the demo's folder: in the checkout, or under the prefix that bt_py is installed in."""
    for folder in Path(__file__).parents:
        for config in (folder / "config/demo", folder / "share/bt_py/config/demo"):
            if config.is_dir():
                return config
    sys.exit("bt_py: the demo's config folder is not installed")


def main() -> int:
    """Return the executor's exit code."""
    config = find_config()
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":  # which does not know the discovery range
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["RCUTILS_CONSOLE_OUTPUT_FORMAT"] = "[tree]  {message}"
    namespace = ["--ros-args", "-r", f"__ns:=/demo_{os.getpid()}"]
    parameters = [f"tree_file:='{config}/delivery.xml'", "on_finish:=exit", "startup_timeout:=120"]
    print(f"Running {config}/delivery.xml as the mission 'deliver'", flush=True)
    # In a session of its own, the robot outlives a Ctrl-C long enough to obey the cancel.
    command = [sys.executable, "-m", "bt_py.demo.robot", *namespace]
    order = [sys.executable, "-m", "bt_py.demo.fleet", *namespace]
    with (
        subprocess.Popen(command, start_new_session=True) as robot,
        subprocess.Popen(order, start_new_session=True) as fleet,
    ):
        try:
            return run_executor(
                [
                    "bt_executor",
                    *namespace,
                    *("--params-file", str(config / "delivery.yaml")),
                    *(word for each in parameters + sys.argv[1:] for word in ("-p", each)),
                ]
            )
        finally:
            robot.kill()
            with suppress(subprocess.TimeoutExpired):
                fleet.wait(2)  # for it to print the result
            fleet.kill()


if __name__ == "__main__":
    sys.exit(main())
