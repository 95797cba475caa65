"""Our launch files, over nav2_bringup's stock ones."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from support.nav2_needs import missing_servers

pytest.importorskip("launch_ros")
if reason := missing_servers():
    pytest.skip(reason, allow_module_level=True)

from ament_index_python import get_packages_with_prefixes
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import GetParameters

from support.nav2_stack import PATIENT_SERVERS, parameters
from support.nav2_world import pose
from support.processes import heed_signals
from support.shared import ROOT
from support.world import PATIENCE

LAUNCH = "import sys; from ros2cli.cli import main; sys.exit(main())"
NOT_ALWAYS_INSTALLED = {
    "opennav_docking": "opennav_docking",
    "opennav_following": "opennav_following",
    "nav2_amcl": "amcl",
    "nav2_route": "route_server",
    "nav2_smoother": "smoother_server",
    "nav2_waypoint_follower": "waypoint_follower",
    "nav2_velocity_smoother": "velocity_smoother",
    "nav2_collision_monitor": "collision_monitor",
}


def install(prefix, package, executable, command):
    marker = prefix / "share/ament_index/resource_index/packages" / package
    program = prefix / "lib" / package / executable
    for path, text in ((marker, ""), (program, f"#!/bin/sh\nexec {command}\n")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    program.chmod(0o755)


@pytest.fixture
def launch(tmp_path):
    """Run `ros2 launch bt_py ...` from a prefix laid out as an installation is."""
    prefix, started = tmp_path / "prefix", []
    for name, module in (("bt_navigator", "nav2"), ("bt_executor", "executor")):
        install(prefix, "bt_py", name, f'"{sys.executable}" -m bt_py.{module}.main "$@"')
    for folder in ("launch", "config"):
        shutil.copytree(ROOT / folder, prefix / "share/bt_py" / folder)
    for package in NOT_ALWAYS_INSTALLED.keys() - get_packages_with_prefixes().keys():
        install(prefix, package, NOT_ALWAYS_INSTALLED[package], "true")
    paths = f"{prefix}:{os.environ['AMENT_PREFIX_PATH']}"
    environment = os.environ | {"AMENT_PREFIX_PATH": paths, "ROS_LOG_DIR": str(tmp_path)}
    environment |= PATIENT_SERVERS

    def launch(*arguments):
        with open(tmp_path / "output", "w") as output:
            process = subprocess.Popen(
                [sys.executable, "-u", "-c", LAUNCH, "launch", "bt_py", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                env=environment,
                start_new_session=True,
                preexec_fn=heed_signals,
            )
        process.output = (tmp_path / "output").read_text
        started.append(process)
        return process

    yield launch
    for process in started:
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        with suppress(ProcessLookupError):  # a launch that fails can leave its children behind
            os.killpg(process.pid, signal.SIGKILL)


def about_the_navigator(process, file):
    """Read one of /proc's files for the navigator that a launch has started."""
    pid = re.search(r"bt_navigator-\d+\]: process started with pid \[(\d+)", process.output())[1]
    return Path("/proc", pid, file).read_text().replace("\0", " ")


def parameter(world, node, name):
    reply = world.call(GetParameters, f"{node}/get_parameters", GetParameters.Request(names=[name]))
    return reply.values[0]


@pytest.mark.parametrize("composition", ["True", "False"])
def test_the_stock_bringup_gets_our_navigator(world, launch, composition):
    process = launch(
        "bt_navigator.launch.py",
        *(f"namespace:={world.namespace[1:]}", "use_namespace:=true", "use_sim_time:=true"),
        *(f"use_composition:={composition}", "use_localization:=False", "autostart:=false"),
        *("map:=none.yaml", "use_keepout_zones:=False", "use_speed_zones:=False"),
        *("viewer:=true", "log_level:=INFO"),
    )
    assert parameter(world, "bt_navigator", "tf_max_age").double_value == 2.0  # only ours has it
    assert parameter(world, "bt_navigator", "odom_topic").string_value.endswith("odom")
    assert parameter(world, "bt_navigator", "use_sim_time").bool_value
    for step in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
        request = ChangeState.Request(transition=Transition(id=step))
        assert world.call(ChangeState, "bt_navigator/change_state", request).success
    world.until(lambda: "viewer: http" in process.output())
    assert "--log-level INFO " in about_the_navigator(process, "cmdline")

    def names():
        everyone = world.node.get_node_names_and_namespaces()
        return [name for name, namespace in everyone if namespace == world.namespace]

    world.until(lambda: {"controller_server", "behavior_server"} <= set(names()))
    assert names().count("bt_navigator") == 1
    listeners = world.node.get_subscriptions_info_by_topic("tf")
    assert "bt_navigator" in [each.node_name for each in listeners]


def test_the_plain_launch_file_brings_nav2_up_with_our_navigator(world, launch, tmp_path):
    content = parameters("", 1.0, {"viewer": False, "odom_topic": "wheels"})
    for name in ("local_costmap", "global_costmap"):
        content[name][name]["ros__parameters"]["plugins"] = ["inflation"]
    (params := tmp_path / "params.yaml").write_text(yaml.safe_dump(content))
    world.broadcast("odom", "map", x=1.0)[0].y = 1.0
    world.broadcast("base_link", "odom")
    arguments = (f"namespace:={world.namespace[1:]}", f"params_file:={params}", "viewer:=true")
    process = launch("nav2.launch.py", *arguments)
    world.until(lambda: "Managed nodes are active" in process.output())
    assert parameter(world, "bt_navigator", "odom_topic").string_value == "wheels"
    assert "viewer: http" in process.output()  # the argument outranks the file
    assert world.navigate(pose(1.1, 1.1)).end() == "succeeded"


def test_an_argument_with_no_default_is_passed_on(world, launch, tmp_path):
    node = '<node pkg="nav2_bt_navigator" exec="bt_navigator" namespace="$(var robot)"/>'
    (mine := tmp_path / "mine.launch.xml").write_text(f'<launch><arg name="robot"/>{node}</launch>')
    launch("bt_navigator.launch.py", f"launch_file:={mine}", f"robot:={world.namespace}")
    assert parameter(world, "bt_navigator", "tf_max_age").double_value == 2.0


@pytest.mark.parametrize("namespaced", [True, False])
def test_a_composed_navigator_gets_its_containers_enclave_and_logging(
    world, launch, tmp_path, namespaced
):
    box, place = f"box_{os.getpid()}", f'namespace="{world.namespace}"'
    container = 'pkg="rclcpp_components" exec="component_container"'
    (mine := tmp_path / "mine.launch.xml").write_text(f"""<launch>
      <node {container} name="other" {place} args="--ros-args --enclave /other"/>
      <node {container} name="{box}" {place * namespaced}
            args="--ros-args -e /robot/nav2 --log-level warn --disable-rosout-logs -p extra:=1">
        <env name="SHARED" value="too"/>
      </node>
      <load_composable_node target="{world.namespace * namespaced}/{box}">
        <composable_node pkg="nav2_bt_navigator" plugin="nav2_bt_navigator::BtNavigator"
                         name="bt_navigator" {place}/>
      </load_composable_node>
    </launch>""")
    process = launch("bt_navigator.launch.py", f"launch_file:={mine}")
    ours = ("bt_navigator", world.namespace, "/robot/nav2")
    world.until(lambda: ours in world.node.get_node_names_and_namespaces_with_enclaves())
    command = about_the_navigator(process, "cmdline")
    assert "--log-level warn --disable-rosout-logs" in command and "extra" not in command
    assert "SHARED=too" in about_the_navigator(process, "environ")


def test_a_launch_file_with_no_navigator_is_an_error(launch, tmp_path):
    (tmp_path / "mine.launch.xml").write_text("<launch/>")
    process = launch("bt_navigator.launch.py", f"launch_file:={tmp_path}/mine.launch.xml")
    assert process.wait(PATIENCE) != 0
    assert "does not start nav2_bt_navigator" in process.output()


def test_the_patrol_loads_and_waits_for_the_navigator(world, launch):
    process = launch("patrol.launch.py", f"namespace:={world.namespace}")
    world.until(lambda: "waiting for bt_navigator to be active" in process.output())
    assert "warning" not in process.output()
