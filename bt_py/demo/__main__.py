"""Runs the executor, a mock robot and a client. Arguments: `[tending] [name:=value...]`."""

from __future__ import annotations

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from bt_py.executor.main import main as run_executor


def find_config(name: str) -> Path:
    """Return an example's folder: in the checkout, or where bt_py is installed."""
    for folder in Path(__file__).parents:
        for config in (folder / "config" / name, folder / "share/bt_py/config" / name):
            if config.is_dir():
                return config
    sys.exit("bt_py: the demo's config folder is not installed")


def main() -> int:
    """Return the executor's exit code."""
    arguments = sys.argv[1:]
    if arguments[:1] == ["tending"]:
        config, arguments = find_config("tending"), arguments[1:]
        tree, params_file = config / "tend.xml", config / "robot.yaml"
        mock, goal = [str(config / "cell.py")], ("tend", "1")
        arguments.insert(0, f"data.stations:='{config}/stations.yaml'")
    else:
        config = find_config("demo")
        tree, params_file = config / "delivery.xml", config / "delivery.yaml"
        mock, goal = ["-m", "bt_py.demo.robot"], ("deliver", "4")
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":  # which does not know the discovery range
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["RCUTILS_CONSOLE_OUTPUT_FORMAT"] = "[tree]  {message}"
    namespace = ["--ros-args", "-r", f"__ns:=/demo_{os.getpid()}"]
    parameters = [f"tree_file:='{tree}'", "on_finish:=exit", "startup_timeout:=120"]
    print(f"Running {tree} as the mission '{goal[0]}'", flush=True)
    # In a session of its own, the robot outlives a Ctrl-C long enough to obey the cancel.
    command = [sys.executable, *mock, *namespace]
    order = [sys.executable, "-m", "bt_py.demo.fleet", *goal, *namespace]
    with (
        subprocess.Popen(command, start_new_session=True) as robot,
        subprocess.Popen(order, start_new_session=True) as fleet,
    ):
        try:
            return run_executor(
                [
                    "bt_executor",
                    *namespace,
                    *("--params-file", str(params_file)),
                    *(word for each in parameters + arguments for word in ("-p", each)),
                ]
            )
        finally:
            robot.kill()
            with suppress(subprocess.TimeoutExpired):
                fleet.wait(2)  # for it to print the result
            fleet.kill()


if __name__ == "__main__":
    sys.exit(main())
