"""The colcon route, with the real `ros2` command."""

import os
import shutil
import signal
import subprocess

import pytest

from support.processes import Process
from support.shared import ROOT
from support.world import job

pytest.importorskip("launch_ros", reason="needs a full ROS 2: the wheels have no launch")
if not (shutil.which("colcon") and shutil.which("ros2")):
    pytest.skip("needs colcon and the ros2 command", allow_module_level=True)


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    """The environment of a sourced workspace in which bt_py has been built from a copy."""
    workspace = tmp_path_factory.mktemp("workspace")
    unwanted = shutil.ignore_patterns(".*", "build", "install", "log", "__pycache__", "*.egg-info")
    shutil.copytree(ROOT, workspace / "src/bt_py", ignore=unwanted)
    clean = dict(os.environ)
    for name in ("PATH", "PYTHONPATH"):
        kept = [each for each in clean.get(name, "").split(":") if not each.startswith(str(ROOT))]
        clean[name] = ":".join(kept)
    script = "colcon build >&2 && source install/setup.bash && env -0"
    listing = subprocess.check_output(["bash", "-c", script], cwd=workspace, env=clean, text=True)
    return dict(each.split("=", 1) for each in listing.split("\0") if each)


def launch(world, env, *arguments):
    command = ("ros2", "launch", "bt_py", "bt_executor.launch.py", f"namespace:={world.namespace}")
    return Process(world, *command, *arguments, env=env)


def ros2(world, env, command):
    words = command.replace("~", f"{world.namespace}/bt_executor").split()
    for seconds in ("1", "4", "8", "16"):  # on Fast DDS, finding any node often takes 3 s
        waiting = [] if words[0] == "service" else ["--no-daemon", "--spin-time", seconds]
        process = Process(world, "ros2", *words, *waiting, env=env)
        if process.wait() == 0 or "Node not found" not in process.output:
            break
    assert process.wait() == 0, process.output
    return process.output


def test_launch_then_param_set_then_ctrl_c(world, env):
    server = world.server()
    process = launch(world, env, f"tree:={world.write('my tree.xml', job())}", "tick_rate:=5")
    world.until(lambda: 1 in server.running)

    def measured():
        return float(world.diagnostics.get("measured tick rate", 0))

    world.until(lambda: 4 <= measured() <= 6)
    assert "successful" in ros2(world, env, "param set ~ tick_rate 50")
    world.until(lambda: 45 <= measured() <= 55)
    process.signal(signal.SIGINT)
    assert process.wait() == 0
    assert server.log == ["goal 1", "cancel 1", "canceled 1"]


def test_the_ros2_command_drives_the_node(world, env):
    server = world.server()
    parameters = world.write(
        "params.yaml",
        "\ufeffbt_executor:\r\n  ros__parameters: {autostart: False, tick_rate: 7}\r\n",
    )
    launch(
        world,
        env,
        f"tree:={world.write('tree.xml', job())}",
        f"params_file:={parameters}",
        "tick_rate:=30",
    )
    world.until_status("IDLE")
    for transition in ("configure", "activate"):
        assert "successful" in ros2(world, env, f"lifecycle set ~ {transition}")
    for service, status in [("start", "RUNNING"), ("pause", "PAUSED"), ("resume", "RUNNING")]:
        assert "success=True" in ros2(world, env, f"service call ~/{service} std_srvs/srv/Trigger")
        world.until_status(status)
    assert "tick_rate: 30" in ros2(world, env, "param dump ~")
    ros2(world, env, "lifecycle set ~ deactivate")
    world.until(lambda: server.log.count("canceled 1") == 2)


def test_launch_fails_when_the_tree_is_bad(world, env):
    process = launch(world, env, f"tree:={world.write('tree.xml', '<Sleap/>')}")
    assert process.wait() != 0
    assert "did you mean 'Sleep'" in process.output and "Traceback" not in process.output


def test_launch_refuses_a_parameter_file_that_would_not_reach_the_node(world, env):
    parameters = world.write(
        "params.yaml", "/other/bt_executor:\n  ros__parameters: {tick_rate: 5}\n"
    )
    process = launch(world, env, f"params_file:={parameters}")
    assert process.wait() != 0
    assert (
        f"none for {world.namespace}/bt_executor" in process.output
        and "Traceback" not in process.output
    )


FLEET = """<launch>
  <group><include file="$(find-pkg-share bt_py)/launch/bt_executor.launch.py">
    <arg name="namespace" value="{0}"/><arg name="tree" value="{1}"/>
  </include></group>
  <group><include file="$(find-pkg-share bt_py)/launch/bt_executor.launch.py">
    <arg name="namespace" value="{0}/other"/><arg name="tree" value="{2}"/>
  </include></group>
</launch>"""


def test_one_robots_executor_does_not_end_a_launch_that_includes_ours(world, env):
    server = world.server()
    trees = world.write("good.xml", job()), world.write("bad.xml", "<Sleap/>")
    fleet = world.folder / "fleet.launch.xml"
    fleet.write_text(FLEET.format(world.namespace, *trees))
    process = Process(world, "ros2", "launch", str(fleet), env=env)
    world.until(lambda: "process has died" in process.output and server.log)
    assert world.command("pause").success and world.command("resume").success
    world.until(lambda: server.log.count("goal 1") == 2)
    process.signal(signal.SIGINT)
    assert process.wait() == 0


def test_respawn_starts_the_executor_again(world, env):
    server = world.server()
    server.accept = False
    tree = world.write("tree.xml", job())
    process = launch(world, env, f"tree:={tree}", "on_finish:=exit", "respawn:=True")
    world.until(lambda: server.log.count("goal 1") == 2)
    assert process.child.poll() is None


def test_respawn_starts_the_navigator_again(world, env):
    mine = world.folder / "mine.launch.xml"
    mine.write_text(
        '<launch><node pkg="nav2_bt_navigator" exec="bt_navigator" args="stray"/></launch>'
    )
    arguments = ("bt_navigator.launch.py", f"launch_file:={mine}", "respawn:=true")
    process = Process(world, "ros2", "launch", "bt_py", *arguments, env=env)
    assert world.until(lambda: process.output.count("process has died") >= 2)
