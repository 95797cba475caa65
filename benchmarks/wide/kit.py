"""The test kit."""

from benchmarks.common import document
from benchmarks.wide import inputs
from benchmarks.wide.cases import Cases
from bt_py import AsyncAction, Input, Status
from bt_py.testing import load

cases = Cases("Kit")


@cases.add("Load and run a flat tree", 200, "nodes")
def _(size, folder, measuring):
    file = inputs.write_tree(folder, inputs.steps(size))
    with measuring:
        assert load(file).run() is Status.SUCCESS


@cases.add("Script each step, and ask about it", 30, "steps")
def _(size, folder, measuring):
    with measuring:
        tree = load(document(inputs.sequence(inputs.job("job#"), size)))
        for n in range(size):
            tree.script(f"/job{n}", Status.SUCCESS)
        assert tree.run() is Status.SUCCESS
        assert all(tree.succeeded(f"/job{n}") for n in range(size))


@cases.add("Play each goal's server, with feeds and rules", 10, "goals")
def _(size, folder, measuring):
    xml = document(inputs.guarded_goals(size))
    with measuring:
        tree = load(xml, feeds=inputs.feeds(size), rules=inputs.rules(size))
        for n in range(size):
            tree.publish(f"ok{n}", {"data": True})
        servers = [tree.server(f"job{n}") for n in range(size)]
        assert tree.tick() is Status.RUNNING
        assert servers[0].running


@cases.add("A long loop of goals", 100, "goals")
def _(size, folder, measuring):
    tree = load(document(f'<Repeat num_cycles="{size}">{inputs.job()}</Repeat>'))
    server = tree.server("job")
    with measuring:
        while tree.run(0.05) is Status.RUNNING:
            if server.running:
                server.succeed()
    assert len(server.goals) == size


class Spread(AsyncAction):
    count = Input(int)

    async def run(self):
        kind = "test_msgs/action/Fibonacci"
        await self.all_of(*(self.call_action(kind, "job", order=n) for n in range(self.count)))


@cases.add("Await many goals at once", 20, "goals")
def _(size, folder, measuring):
    tree = load(document(f'<Spread count="{size}"/>'), plugins=Spread)
    server = tree.server("job")
    with measuring:
        tree.run(0.1)
        for _ in range(size):
            server.succeed()
        assert tree.run() is Status.SUCCESS


@cases.add("Let time pass", 30, "seconds")
def _(size, folder, measuring):
    tree = load(document(f'<Sleep msec="{size * 1000}"/>'), feeds=inputs.feeds(5))
    with measuring:
        assert tree.run(size + 1) is Status.SUCCESS


@cases.add("Load and run a tree of unknown nodes", 60, "nodes")
def _(size, folder, measuring):
    with measuring:
        tree = load(document(inputs.unknown_steps(size)), allow_unknown=True)
        for n in range(size // 3):
            tree.script(f"IsReady{n}", True)
            tree.script(f"Do{n}", Status.SUCCESS)
        assert tree.run() is Status.SUCCESS


@cases.add("Restart", 200, "nodes")
def _(size, folder, measuring):
    tree = load(document(f"<Sequence>{inputs.steps(size)}{inputs.job()}</Sequence>"))
    tree.tick()
    with measuring:
        tree.restart()
        tree.resume()
        assert tree.tick() is Status.RUNNING


@cases.add("Take events", 50, "events")
def _(size, folder, measuring):
    take = '<WaitForMessage key="orders" value="{order}"/>'
    xml = document(f'<Repeat num_cycles="{size}">{take}</Repeat>')
    tree = load(xml, feeds={"orders": {"events": True}})
    with measuring:
        for n in range(size):
            tree.feed("orders", n)
        assert tree.run() is Status.SUCCESS


@cases.add("Transform poses", 50, "frames")
def _(size, folder, measuring):
    look = '<LookupTransform source_frame="f#" target_frame="map" pose="{p#}"/>'
    move = '<TransformPose input_pose="{p#}" target_frame="f0" offset="0;0;1" output_pose="{q}"/>'
    tree = load(document(inputs.sequence(look + move, size)))
    with measuring:
        for n in range(size):
            tree.transform(f"f{n}", "map", xyz=(n, 0, 0))
        assert tree.run() is Status.SUCCESS


@cases.add("Set other nodes' parameters", 20, "nodes")
def _(size, folder, measuring):
    step = '<SetParameter node="/camera#" parameter="gain" value="0.7"/>'
    tree = load(document(inputs.sequence(step, size)))
    with measuring:
        for n in range(size):
            tree.ros_node(f"/camera{n}", gain=0.5)
        assert tree.run() is Status.SUCCESS
