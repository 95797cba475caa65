"""A crash, a stop and a restart in a container, under a service manager and below launch.

A container is a PID namespace. The service manager is played by signals to every process.
"""

import configparser
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from support.processes import Process, descendants, is_running
from support.world import job

UNSHARE = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child"]
INIT = """
import os, signal, subprocess, sys
child = subprocess.Popen(sys.argv[2:], start_new_session=sys.argv[1] == "new session")
signal.signal(signal.SIGTERM, lambda number, _: child.send_signal(number))
os._exit(child.wait() % 256)
"""
INITS = {
    "none": [],
    "tini": [sys.executable, "-c", INIT, "same session"],
    "dumb-init": [sys.executable, "-c", INIT, "new session"],
}


@pytest.fixture
def container(world):
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make a PID namespace")
    return lambda *command, env=None: Process(world, *UNSHARE, "setsid", *command, env=env)


def pid_1(process):
    return next(iter(descendants(process.child.pid)))


def executor_in(process):
    """Return the ID of the process that ticks the tree, which is the guardian's parent."""
    (guardian,) = process.children("bt_py.executor.guardian")
    return int(Path(f"/proc/{guardian}/stat").read_text().rpartition(")")[2].split()[1])


def command(request, world, through_launch, order=1):
    """Return a command that sends a goal, and its environment."""
    tree = world.write("tree.xml", job(order, accept_timeout=90))
    if through_launch:
        words = ["ros2", "launch", "bt_py", "bt_executor.launch.py", f"tree:={tree}"]
        return [*words, f"namespace:={world.namespace}"], request.getfixturevalue("env")
    words = [sys.executable, "-m", "bt_py.executor.main", "--ros-args", "-p", f"tree_file:={tree}"]
    return [*words, "-r", f"__ns:={world.namespace}"], None


def refuse_two_cancels(world, server):
    """The goal ends only if somebody keeps asking. Set `on_cancel` to "reject" first."""
    world.until(lambda: server.log.count("cancel 1") >= 2)
    server.on_cancel = "obey"
    world.until(lambda: "canceled 1" in server.log)


def has_library(name):
    return any(Path(each, name).exists() for each in os.getenv("LD_LIBRARY_PATH", "").split(":"))


def lists(world):
    return list(world.folder.glob("ros_home/bt_py/goals/*"))


@pytest.mark.parametrize("through_launch", [False, True], ids=["direct", "launch"])
@pytest.mark.parametrize("init", INITS)
def test_a_container_outlasts_a_crash_until_the_goal_has_ended_and_stops_in_order(
    request, world, container, init, through_launch
):
    server = world.server()
    server.on_cancel = "reject"
    words, env = command(request, world, through_launch)
    process = container(*INITS[init], *words, env=env)
    world.until(lambda: 1 in server.running)
    os.kill(executor_in(process), signal.SIGKILL)
    refuse_two_cancels(world, server)
    assert process.wait() == (1 if through_launch else 128 + signal.SIGKILL)
    assert not lists(world)

    words, env = command(request, world, through_launch, order=2)
    process = container(*INITS[init], *words, env=env)
    world.until(lambda: 2 in server.running)
    os.kill(pid_1(process), signal.SIGTERM)  # docker stop
    code = process.wait()
    assert server.log[-3:] == ["goal 2", "cancel 2", "canceled 2"] and not lists(world)
    assert through_launch or code == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_executor_stops_in_order_when_launch_dies(request, world, number):
    server = world.server()
    words, env = command(request, world, through_launch=True)
    parameters = world.write("params.yaml", "bt_executor:\n  ros__parameters: {tick_rate: 5}\n")
    (temporary := world.folder / "tmp").mkdir()
    env = env | {"TMPDIR": str(temporary)}
    process = Process(world, *words, f"params_file:={parameters}", env=env)
    world.until(lambda: 1 in server.running)
    below = descendants(process.child.pid)
    process.child.send_signal(number)
    assert process.wait() == -number
    world.until(lambda: not any(map(is_running, below)))
    assert server.log == ["goal 1", "cancel 1", "canceled 1"]
    assert not lists(world) and not list(temporary.iterdir())
    (log,) = world.folder.glob("ros_home/log/*.log")
    assert "cancelling" in log.read_text()  # the executor did it, and not its guardian


def installed(world, env, name):
    """Return one of the files that the package installs, with this test's paths in it."""
    prefix = Path(env["COLCON_PREFIX_PATH"].split(":")[0])
    parameters = {"tree_file": world.write("tree.xml", job(accept_timeout=90))}
    content = json.dumps({"/**": {"ros__parameters": parameters}})
    text = (prefix / "bt_py/share/bt_py/deploy" / name).read_text()
    text = text.replace("/opt/robot/install", str(prefix))
    text = text.replace("/etc/bt_py/robot.yaml", world.write("robot.yaml", content))
    return text.replace("/var/lib/bt_py", str(world.folder))


def test_the_dockerfiles_command_stops_on_its_signal_and_comes_up_paused(world, env, container):
    lines = dict(re.findall(r"(?m)^([A-Z]+) (.*)", installed(world, env, "Dockerfile")))
    words = [*json.loads(lines["ENTRYPOINT"]), *json.loads(lines["CMD"])]
    words.append(f"namespace:={world.namespace}")
    server, process = world.server(), container(*words, env=env)
    world.until(lambda: 1 in server.running)
    os.kill(pid_1(process), signal.Signals[lines["STOPSIGNAL"]])
    assert process.wait() == 0
    assert server.log == ["goal 1", "cancel 1", "canceled 1"] and not lists(world)
    container(*words, env=env)
    world.until_status("PAUSED")


@pytest.mark.parametrize("crash", [True, False], ids=["crash", "stop"])
@pytest.mark.parametrize("kill_signal", [None, "SIGTERM"], ids=["our unit", "the default signal"])
def test_a_services_signals_do_not_keep_a_goal_from_its_end(world, env, crash, kill_signal):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(installed(world, env, "bt_executor.service"))
    words = shlex.split(unit["Service"]["ExecStart"])
    words[-1] += f" namespace:={world.namespace}"
    server, process = world.server(), Process(world, *words, env=env)
    server.on_cancel = "reject"
    world.until(lambda: 1 in server.running)
    group = [process.child.pid, *descendants(process.child.pid)]
    if crash:
        os.kill(executor_in(process), signal.SIGKILL)
        assert process.wait() == 1  # so Restart=on-failure applies
    for pid in group:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.Signals[kill_signal or unit["Service"]["KillSignal"]])
    server.log.clear()
    refuse_two_cancels(world, server)
    world.until(lambda: not any(map(is_running, group)))
    assert not lists(world)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["stop", "crash"])
def test_fast_dds_leaves_nothing_in_dev_shm(world, container, number):
    if not has_library("librmw_fastrtps_cpp.so"):
        pytest.skip("needs Fast DDS")
    tree = world.write("tree.xml", '<Sleep msec="900000"/>')
    # A ROS that was built with tracing keeps two files there, for all its programs together.
    script = 'mount -t tmpfs shm /dev/shm && "$@"; echo left: $(ls -I "lttng-*" /dev/shm) .'
    words = [sys.executable, "-m", "bt_py.executor.main", "--ros-args", "-p", f"tree_file:={tree}"]
    alone = {"RMW_IMPLEMENTATION": "rmw_fastrtps_cpp", "ROS_DOMAIN_ID": "19"}
    process = container("sh", "-c", script, "sh", *words, env=os.environ | alone)
    world.until(lambda: "running Main" in process.output)
    shm = Path(f"/proc/{pid_1(process)}/root/dev/shm")
    world.until(lambda: len(list(shm.glob("fast*_port*_el"))) >= 2)  # the guardian's too
    os.kill(executor_in(process), number)
    process.wait()
    assert "left: ." in process.output


def test_a_file_size_limit_does_not_stop_the_guardian(request, world):
    server, (words, _) = world.server(), command(request, world, through_launch=False)
    process = Process(world, "prlimit", "--fsize=10000000", *words)
    world.until(lambda: 1 in server.running)
    process.signal(signal.SIGKILL)
    world.until(lambda: "canceled 1" in server.log)
