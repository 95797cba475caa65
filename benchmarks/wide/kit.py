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
