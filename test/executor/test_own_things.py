"""A node's own topics and parameters, and awaited calls, in an executor in memory."""

import pytest

from bt_py import AsyncAction, Factory, Input, Status, SyncAction, TreeError
from bt_py.ros import Parameter, Publisher
from bt_py.testing import SUCCESS, UsageError, load
from bt_py.testing.servers import PlayedService
from support.memory_world import MemoryWorld, job
from support.scripted import document

PLUGIN = """
from bt_py import AsyncAction, Input, Status, SyncAction
from bt_py.ros import Parameter, Publisher, on_message

class Echo(SyncAction):
    topic = Input(str, default="out")
    out = Publisher("std_msgs/msg/Float64", topic)
    gain = Parameter("gain", 2.0)

    @on_message("std_msgs/msg/Float64", "in")
    def echo(self, message):
        self.out.publish(data=self.gain / message.data)

    def tick(self):
        return Status.SUCCESS

class Poll(AsyncAction):
    async def run(self):
        while True:
            await self.call_service("pkg/srv/Call", "call")

class Deliver(AsyncAction):
    async def run(self):
        picked = await self.call_action("pkg/action/Job", "job", order=1).options(once=True)
        await self.call_action("pkg/action/Job", "job", order=picked.next)
"""


@pytest.fixture
def world(tmp_path):
    return MemoryWorld(tmp_path)


@pytest.fixture
def plugins(tmp_path):
    (tmp_path / "own_things.py").write_text(PLUGIN)
    return [str(tmp_path / "own_things.py")]


def set_parameter(robot, name, value):
    robot.ros.parameters.check(name, value, declared=name in robot.ros.parameters.values)
    robot.ros.parameters.apply({name: value})


def test_things_are_shared_kept_over_starts_and_released_with_the_tree(world, plugins):
    robot = world.run("<Sequence><Echo/><Echo/></Sequence>", plugins=plugins, gain=3)
    source, graph = world.publisher("std_msgs/msg/Float64", "in"), world.graph
    source.publish({"data": 1.0})
    world.advance(1)
    set_parameter(robot, "gain", 5)
    with pytest.raises(TreeError, match="parameter 'gain': expected a number"):
        set_parameter(robot, "gain", "high")
    for command in ("start", "reload", "start", "start"):
        assert world.command(command).success
    source.publish({"data": 1.0})
    world.advance(1)
    assert [message.data for _, message in graph.published["/out"]] == [3.0, 3.0, 5.0, 5.0]
    assert (len(graph.publishers["/out"]), len(graph.subscriptions["/in"])) == (1, 1)

    world.write("<AlwaysSuccess/>")
    assert world.command("reload").success
    world.advance(1)
    assert not (graph.publishers["/out"] or graph.subscriptions["/in"])
    assert not robot.ros.parameters.claims


def test_only_the_latest_missions_handler_runs_and_parameters_last(world, plugins):
    mission = {"missions.echo.type": "pkg/action/Echo", "missions.echo.tree": "Main"}
    robot = world.run('<Sequence><Echo/><Sleep msec="500"/></Sequence>', mission, plugins=plugins)
    source = world.publisher("std_msgs/msg/Float64", "in")
    for gain in (1, 2, 3):
        set_parameter(robot, "gain", gain)
        goal = world.send_goal("pkg/action/Echo", "echo", {})
        world.advance(0.2)
        source.publish({"data": 1.0})
        world.until(lambda goal=goal: goal.outcome)
    assert [message.data for _, message in world.graph.published["/out"]] == [1.0, 2.0, 3.0]


def test_an_error_in_a_handler_names_its_node(world, plugins):
    world.run('<Echo name="left"/>', plugins=plugins)
    world.publisher("std_msgs/msg/Float64", "in").publish({"data": 0.0})
    with pytest.raises(TreeError, match="left: ZeroDivisionError"):
        world.advance(1)


def test_awaited_calls_are_paced(world, plugins):
    service = PlayedService(world.graph, "/call", world.node.service_type("pkg/srv/Call"))
    world.graph.services["/call"] = lambda request, reply: (
        service.requests.append(request) or reply(request)
    )
    world.run("<Poll/>", plugins=plugins)
    world.advance(2)
    assert 35 <= len(service.requests) <= 41


def test_a_call_marked_once_is_not_repeated_after_a_restart(world, plugins, tmp_path):
    server, file = world.server(), str(tmp_path / "run.json")

    def until_running(order):
        world.until(
            lambda: world.robot.checkpoints.journal.flush() and server.running == [{"order": order}]
        )

    world.run("<Deliver/>", plugins=plugins, checkpoint_file=file)
    until_running(1)
    server.succeed(next=2)
    until_running(2)
    world.robot.shut_down()
    world.until(lambda: not server.running)
    world.run("<Deliver/>", plugins=plugins, checkpoint_file=file)
    assert world.command("resume").success
    until_running(2)
    assert [goal.order for goal in server.goals] == [1, 2, 2]
    world.robot.shut_down()


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("pasue", 1, "no tree uses that key; did you mean 'pause'"),
        ("zzz", 1, "give it a value at the start"),
        ("pause", "long", "port 'msec' of Sequence/Sleep: expected"),
        ("test", "a >", "port 'code' of Sequence/ScriptCondition"),
        ("pause", 20, None),
        ("order", 3, None),
        ("portless", "anything", None),
    ],
)
def test_a_blackboard_parameter_is_checked_against_the_tree(world, key, value, message):
    tree = f'<Sequence><Sleep msec="{{pause}}"/><ScriptCondition code="{{test}}"/>{job("{order}")}'
    given = {"blackboard.pause": 9000, "blackboard.portless": 1}
    robot = world.run(f"{tree}</Sequence>", given)
    if message is None:
        set_parameter(robot, f"blackboard.{key}", value)
        assert robot.tree.blackboard[key] == value
    else:
        with pytest.raises(TreeError, match=message):
            set_parameter(robot, f"blackboard.{key}", value)
        assert robot.tree.blackboard.get(key) != value


def asks(code):
    return f'<ScriptCondition code="{code}"/>'


ON_A_MESSAGE = '<TopicCondition topic_name="t" type="a/msg/B" max_age="1" code="{}"/>'


@pytest.mark.parametrize(
    ("node", "old", "good", "bad"),
    [
        (asks("k > 1"), 2, "0.5", "far"),
        (asks("min(fed) > k"), 0.5, 1, "far"),
        (asks("fed > @k"), 0.5, 1, "far"),
        (asks("fed.name == k"), "dock", "hall", [1]),
        (asks("2 > 3 > k"), 0.5, 1, "far"),
        (asks("other > 9 ? k * 2 > 1 : true"), 0.5, 1, "1"),
        (asks("k == other"), 1, 2.5, "far"),
        (asks("k"), True, False, "yes"),
        (asks("!k"), True, 0, "no"),
        (asks("max(k) > 1"), [1.0], [2, 3], ["a"]),
        (asks("k.1 > 1"), [1, 2], [2, 3, 4], [1]),
        (asks("k > 1 &amp;&amp; other.nothing"), 1, 2, "far"),
        (asks("{text}"), 1, 2, "far"),
        ('<Script code="k += 1"/>', 1, 2.5, "far"),
        ('<Script code="k := 0.5"/>', 1.0, 2.0, "far"),
        ('<Script code="other := k"/>', 1, 2, "far"),
        ('<AlwaysSuccess _skipIf="k"/>', False, True, "far"),
        ('<AlwaysSuccess _post="new := -k"/>', 1, 2, "far"),
        (ON_A_MESSAGE.format("k > @k"), 1, 2, "far"),
    ],
)
def test_a_blackboard_parameter_is_checked_against_scripts(world, node, old, good, bad):
    given = {"blackboard.k": old, "blackboard.other": 1, "blackboard.text": "k > 0"}
    given |= {"topics.fed.topic": "fed", "topics.fed.type": "a/msg/B", "topics.fed.max_age": 1}
    robot = world.run(f'<Sequence><Sleep msec="9999"/>{node}</Sequence>', given, startup_timeout=0)
    with pytest.raises(TreeError, match=r"parameter 'blackboard\.k': port .*: script "):
        set_parameter(robot, "blackboard.k", bad)
    assert robot.tree.blackboard["k"] == old
    set_parameter(robot, "blackboard.k", good)
    assert (robot.tree.blackboard["k"], robot.tree.blackboard["other"]) == (good, 1)


class Picks(AsyncAction):
    async def run(self):
        await self.all_of(
            self.call_action("a/action/B", "pick"), self.call_service("a/srv/B", "scan")
        )


def test_the_kit_names_the_servers_that_a_coroutine_has_called():
    tree = load(document("<Picks/>"), plugins=Picks)
    early = tree.server("pikc")
    tree.tick()
    with pytest.raises(UsageError, match="did you mean '/pick'"):
        early.succeed()
    with pytest.raises(UsageError, match="so far the tree uses only /scan"):
        tree.service("Picks").reply()
    with pytest.raises(UsageError, match=r"scan is no action: use service\('scan'\)"):
        tree.server("scan")
    with pytest.raises(UsageError, match=r"pick is no service: use server\('pick'\)"):
        tree.service("pick")


class Go(SyncAction):
    to = Input("absent_msgs/msg/Place")
    out = Publisher("absent_msgs/msg/Place", "out")
    shift = Parameter("go.shift", 0.0)

    def tick(self):
        self.logger.warning("going")
        self.out.publish(x=self.to.position.x + self.shift)
        return Status.SUCCESS


@pytest.mark.parametrize("to", ["{place}", 'json:{"position": {"x": 1}}'])
def test_the_kit_has_message_ports_the_files_parameters_and_the_log(to, tmp_path, caplog):
    params = tmp_path / "params.yaml"
    params.write_text("bt_executor:\n  ros__parameters:\n    go: {shift: 2}\n")
    board = {"place": {"position": {"x": 1}}}
    tree = load(document(f"<Go to='{to}'/>"), plugins=Go, params=params, blackboard=board)
    assert tree.tick() is SUCCESS and tree.published("out") == [{"x": 3.0}]
    assert "Go: going" in caplog.text


def test_a_message_port_refuses_plain_text_at_load():
    with pytest.raises(TreeError, match="expected a absent_msgs/msg/Place, got 'kitchen'"):
        load(document('<Go to="kitchen"/>'), plugins=Go)


@pytest.mark.parametrize(
    ("name", "message"), [("tick_rate", "bt_py's own"), ("go.shift", "two defaults, 0.0 and 1.0")]
)
def test_a_parameter_that_clashes_is_refused(name, message):
    other = type("Other", (SyncAction,), {"value": Parameter(name, 1.0)})
    with pytest.raises(TreeError, match=message):
        load(document('<Sequence><Go to="{p}"/><Other/></Sequence>'), plugins=[Go, other])


def test_without_ros_a_parameter_has_its_default_and_logger_is_still_a_free_name():
    class Plain(SyncAction):
        speed = Parameter("speed", 0.5)
        logger = Input(str)

        def tick(self):
            assert (self.speed, self.logger) == (0.5, "mine")
            return Status.SUCCESS

    factory = Factory()
    factory.register(Plain)
    assert factory.from_text(document('<Plain logger="mine"/>')).tick() is SUCCESS
