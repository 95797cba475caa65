"""The files of docs/tutorial.md, with the mock robot and real processes."""

import signal
import sys

import pytest

from docs.examples import ROOT, blocks
from support.processes import Process


@pytest.fixture
def run(world):
    """Start a module in a folder that has the tutorial's files."""
    for block in blocks(ROOT / "docs/tutorial.md"):
        if block.file_name:
            for_any_namespace = block.text.replace("\nbt_executor:", "\n/**/bt_executor:")
            (world.folder / block.file_name).write_text(for_any_namespace)

    def start(module, *arguments):
        program = [sys.executable, "-m", f"bt_py.{module}", *arguments]
        namespace = ["--ros-args", "-r", f"__ns:={world.namespace}"]
        return Process(world, "env", "-C", str(world.folder), *program, *namespace)

    return start


def executor(run, params_file, *parameters):
    given = [word for each in ("startup_timeout:=90", *parameters) for word in ("-p", each)]
    return run("executor.main", "--ros-args", "--params-file", params_file, *given)


def test_the_simple_mission_delivers_a_kit(world, run):
    run("demo.robot")
    executor(run, "simple.yaml")
    fleet = run("demo.fleet", "deliver", "1")
    world.until(lambda: "the mission has" in fleet.output, expected=60)
    assert "SUCCEEDED, with the items [11, 12]" in fleet.output


def test_the_client_gets_its_result_after_a_crash(world, run):
    robot = run("demo.robot")
    first = executor(run, "deliver.yaml", "checkpoint_file:=deliver.json")
    fleet = run("demo.fleet", "deliver", "2")
    world.until(lambda: "charge: goal started" in robot.output, expected=60)
    first.signal(signal.SIGKILL)
    first.wait()

    second = executor(run, "deliver.yaml", "checkpoint_file:=deliver.json")
    world.until(lambda: "~/resume" in second.output)
    assert run("demo.fleet", "resume").wait() == 0
    world.until(lambda: "the mission has" in fleet.output, expected=60)
    assert "SUCCEEDED, with the items [21, 22, 23, 24, 25, 26]" in fleet.output
