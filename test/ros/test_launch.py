"""The colcon route, with the real `ros2` command."""

import signal

import pytest
from rcl_interfaces.srv import GetParameters

from support.processes import Process, descendants, is_running
from support.world import job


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


def test_a_section_that_ros_would_pass_over_in_a_namespace_is_refused(world, env):
    parameters = world.write("params.yaml", "bt_executor:\n  ros__parameters: {tick_rate: 5}\n")
    command = ["ros2", "run", "bt_py", "bt_executor", "--ros-args", "--params-file", parameters]
    command += ["-r", f"__ns:={world.namespace}", "-p", f"tree_file:={world.write('t.xml', job())}"]
    process = Process(world, *map(str, command), env=env)
    assert process.wait() == 2
    assert "call it '/**/bt_executor'" in process.output


def test_a_parameter_file_finds_the_files_beside_it_from_any_folder(world, env):
    server = world.server()
    world.write("tree.xml", job("{site.order}"))
    world.write("site.yaml", "order: 7")
    world.write("my_nodes.py", "from bt_py import SyncAction\nclass Mine(SyncAction): ...")
    (world.folder / "more").mkdir()
    world.write(
        "more/other.xml", "<root><BehaviorTree ID='Other'><AlwaysSuccess/></BehaviorTree></root>"
    )
    files = "tree_file: tree.xml, data: {site: site.yaml}, plugins: [my_nodes.py]"
    text = f"bt_executor:\n  ros__parameters: {{{files}, tree_folders: [more], main_tree: Main}}\n"
    arguments = (f"params_file:={world.write('robot.yaml', text)}", f"namespace:={world.namespace}")
    command = ("env", "-C", "/", "ros2", "launch", "bt_py", "bt_executor.launch.py", *arguments)
    process = Process(world, *command, env=env)
    world.until(lambda: server.log or process.child.poll() is not None)
    assert server.log == ["goal 7"], process.output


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


def parameter(world, node, name):
    """Ask until there is an answer, since a server drops its reply to a client it has not met."""
    client, asked = world.node.create_client(GetParameters, f"{node}/get_parameters"), []
    request = GetParameters.Request(names=[name])
    timer = world.node.create_timer(0.3, lambda: asked.append(client.call_async(request)))
    answered = world.until(lambda: [each for each in asked if each.done()])
    timer.cancel()
    return answered[0].result().values[0]


def include(file, **arguments):
    given = "".join(f'<arg name="{name}" value="{value}"/>' for name, value in arguments.items())
    return f'<include file="{file}">{given}</include>'


def launch_all(world, env, *actions, arguments=()):
    (file := world.folder / "all.launch.xml").write_text(f"<launch>{''.join(actions)}</launch>")
    return Process(world, "ros2", "launch", str(file), *arguments, env=env)


OURS = "$(find-pkg-share bt_py)/launch/bt_executor.launch.py"
LIKE_NAV2 = """<launch>
  <arg name="params_file" default="{0}"/><arg name="autostart" default="false"/>
  <arg name="use_sim_time" default="true"/><arg name="namespace" default="nav2"/>
  <log message="nav2 has $(var params_file) $(var autostart) $(var use_sim_time) $(var namespace)"/>
</launch>"""


def test_a_fleet_shares_what_its_file_sets_and_nothing_that_one_robot_was_given(world, env):
    first, second = world.server("one/job"), world.server("two/job")
    shared = f"tree_file: {world.write('shared.xml', job(2))}"
    parameters = world.write("robot.yaml", f"bt_executor:\n  ros__parameters:\n    {shared}\n")
    launch_all(
        world,
        env,
        f'<let name="params_file" value="{parameters}"/>',
        include(OURS, namespace=f"{world.namespace}/one", tree=world.write("own.xml", job(1))),
        include(OURS, namespace=f"{world.namespace}/two"),
        arguments=[f"checkpoint_file:={world.folder}/run.json"],
    )
    world.until(lambda: first.log and second.log)
    assert (first.log, second.log) == (["goal 1"], ["goal 2"])
    world.until(lambda: len(list(world.folder.glob("run*.json"))) == 2)


@pytest.mark.parametrize(
    "order",
    ["ours first", "ours last", "ours later", "one file for both", "nested", "declared late"],
)
def test_beside_nav2_neither_gets_the_others_arguments(world, env, order):
    server = world.server()
    theirs = world.write("nav2.yaml", "amcl:\n  ros__parameters: {max_beams: 60}\n")
    (nav2 := world.folder / "nav2.launch.xml").write_text(LIKE_NAV2.format(theirs))
    mine = world.write("mine.yaml", "bt_executor:\n  ros__parameters: {tick_rate: 7}\n")
    given = {"namespace": world.namespace, "tree": world.write("tree.xml", job())}
    ours, let = include(OURS, **given), '<let name="params_file" value="{}"/>'
    (around := world.folder / "theirs/around.launch.xml").parent.mkdir()
    around.write_text(f"<launch>{include(nav2, params_file=theirs)}</launch>")
    actions = {
        "ours first": [include(OURS, params_file=mine, **given), include(nav2)],
        "ours last": [let.format(mine), include(nav2, params_file=theirs), ours],
        "ours later": [include(nav2), f'<timer period="0.1">{ours}</timer>'],
        "nested": [let.format("$(dirname)/mine.yaml"), include(around), ours],
        "declared late": [include(around), f'<arg name="params_file" default="{mine}"/>', ours],
        "one file for both": [let.format(theirs), include(nav2), ours],
    }
    process = launch_all(world, env, *actions[order])
    world.until(lambda: server.log or process.child.poll() is not None)
    assert server.log, process.output
    world.until(lambda: f"nav2 has {theirs} false true nav2" in process.output)
    rate = parameter(world, "bt_executor", "tick_rate").double_value
    assert rate == (20 if order in ("ours later", "one file for both") else 7)


def test_an_argument_wins_over_every_section_of_the_file(world, env):
    section = "{}:\n  ros__parameters: {{tick_rate: 50, use_sim_time: false}}\n"
    text = section.format(f"{world.namespace}/bt_executor") + section.format("/**")
    tree = world.write("it's: a #tré\\e.xml", job())
    arguments = (f"params_file:={world.write('params.yaml', text)}", f"tree:={tree}")
    process = launch(world, env, *arguments, "tick_rate:=7", "use_sim_time:=True")
    world.until(lambda: "waiting for /clock" in process.output)
    assert parameter(world, "bt_executor", "tick_rate").double_value == 7
    assert parameter(world, "bt_executor", "use_sim_time").bool_value


def test_the_navigators_file_keeps_to_its_arguments_and_stops_with_launch(world, env):
    pytest.importorskip("nav2_msgs")
    theirs = world.write("other.yaml", "amcl:\n  ros__parameters: {max_beams: 60}\n")
    (other := world.folder / "other.launch.xml").write_text(LIKE_NAV2.format(theirs))
    (mine := world.folder / "mine.launch.xml").write_text("""<launch>
      <arg name="params_file" default="its own"/><arg name="namespace"/>
      <log message="the navigator has $(var params_file)"/>
      <node pkg="nav2_bt_navigator" exec="bt_navigator" namespace="$(var namespace)"/>
    </launch>""")
    file = OURS.replace("bt_executor", "bt_navigator")
    ours = include(file, launch_file=mine, namespace=world.namespace, record_dir=world.folder)
    process = launch_all(world, env, include(other), ours, include(other))
    assert parameter(world, "bt_navigator", "record_dir").string_value == str(world.folder)
    world.until(lambda: process.output.count(f"nav2 has {theirs} false true nav2") == 2)
    assert "the navigator has its own" in process.output
    below = descendants(process.child.pid)
    process.child.kill()
    world.until(lambda: not any(map(is_running, below)))
