"""The executor, with ROS in memory and a manual clock."""

import json

from benchmarks.wide import inputs
from benchmarks.wide.cases import Cases
from bt_py.executor.node import ExecutorNode
from bt_py.ros import Outcome
from bt_py.transport.memory.actions import Server
from support.memory_world import MemoryWorld

cases = Cases("Executor")
FOR_EVER = '<Sleep msec="3600000"/>'


class World(MemoryWorld):
    """Runs an executor until the end of a `with` block."""

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.robot.shut_down()

    def launch(self, body: str = "", **parameters: object) -> None:
        given = inputs.dotted(parameters) | ({"tree_file": self.write(body)} if body else {})
        self.start(ExecutorNode, "/bt_executor", {"startup_timeout": 0, **given})

    def serve_at_once(self, name: str = "job") -> None:
        def succeed(goal):
            goal.acknowledge(True)
            goal.end(Outcome.SUCCEEDED, {})

        self.graph.action_servers[f"/{name}"] = Server(succeed, lambda _: False)

    def finish(self, goal=None) -> None:
        """Run until the tree or a mission has succeeded. The clock waits for checkpoints."""
        while goal.outcome is None if goal else self.robot.reporter.status != "SUCCESS":
            assert self.robot.checkpoints.journal.flush(60)
            assert self.robot.reporter.status not in ("FAILURE", "ERROR")
            self.robot.ros.loop.run_once(0.05)
        assert goal is None or goal.outcome is Outcome.SUCCEEDED

    def mission(self, name: str, **goal: object) -> None:
        self.finish(self.send_goal("test_msgs/action/Fibonacci", name, goal))


@cases.add("Start, and run a flat tree", 200, "nodes")
def _(size, folder, measuring):
    with World(folder) as world, measuring:
        world.launch(inputs.steps(size))
        world.finish()


@cases.add("Start with feeds, and run for a second", 20, "feeds")
def _(size, folder, measuring):
    guards = inputs.repeated('<ScriptCondition code="ok#"/>', size)
    with World(folder) as world, measuring:
        topics = [world.publisher("std_msgs/msg/Bool", f"ok{n}") for n in range(size)]
        tree = f"<ReactiveSequence>{guards}{FOR_EVER}</ReactiveSequence>"
        world.launch(tree, topics=inputs.feeds(size))
        for _ in range(10):
            for topic in topics:
                topic.publish({"data": True})
            world.robot.ros.loop.run_once(0.0)
            world.graph.clock.advance(0.1)
        assert world.robot.reporter.status == "RUNNING"


@cases.add("Start, and prove a rule for each goal", 10, "rules")
def _(size, folder, measuring):
    with World(folder) as world, measuring:
        tree = inputs.guarded_goals(size)
        world.launch(tree, topics=inputs.feeds(size), rules=inputs.rules(size))


@cases.add("Start with missions", 10, "missions")
def _(size, folder, measuring):
    folders = [inputs.write_library(folder, size)]
    with World(folder) as world, measuring:
        world.launch(tree_folders=folders, missions=inputs.missions(size))
        world.mission("work0")


@cases.add("One mission after another", 20, "missions")
def _(size, folder, measuring):
    with World(folder) as world:
        world.launch(tree_folders=[inputs.write_library(folder, 1)], missions=inputs.missions(1))
        with measuring:
            for n in range(size):
                world.mission("work0", order=n)


@cases.add("A mission's payload", 500, "keys")
def _(size, folder, measuring):
    kind = "btcpp_ros2_interfaces/action/ExecuteTree"
    goal = {"target_tree": "Main", "payload": json.dumps({f"k{n}": n for n in range(size)})}
    with World(folder) as world:
        world.launch("<AlwaysSuccess/>", missions={"work": {"type": kind}})
        with measuring:
            world.finish(world.send_goal(kind, "work", goal))


@cases.add("Goals in parallel", 20, "goals")
def _(size, folder, measuring):
    with World(folder) as world:
        world.serve_at_once()
        world.launch(inputs.sequence(inputs.job(), size, "Parallel"))
        with measuring:
            world.finish()


@cases.add("Goals in turn, each to its own server", 20, "goals")
def _(size, folder, measuring):
    with World(folder) as world:
        for n in range(size):
            world.serve_at_once(f"job{n}")
        world.launch(inputs.sequence(inputs.job("job#"), size))
        with measuring:
            world.finish()


@cases.add("Goals in turn, with checkpoints", 20, "goals")
def _(size, folder, measuring):
    with World(folder) as world:
        world.serve_at_once()
        world.launch(inputs.sequence(inputs.job(), size), checkpoint_file=str(folder / "run"))
        with measuring:
            world.finish()


@cases.add("A loop of goals over a list, with checkpoints", 20, "poses")
def _(size, folder, measuring):
    loop = f'<Loop queue="{{poses}}" value="{{pose}}">{inputs.job()}</Loop>'
    values = {"poses": inputs.straight_path(size, 1.0).poses}
    with World(folder) as world:
        world.serve_at_once()
        world.launch(loop, blackboard=values, checkpoint_file=str(folder / "run"))
        with measuring:
            world.finish()


@cases.add("Save a checkpoint, and come up from it", 200, "nodes")
def _(size, folder, measuring):
    tree = f"<Sequence>{inputs.steps(size)}{FOR_EVER}</Sequence>"
    with measuring:
        for status in ("RUNNING", "PAUSED"):
            with World(folder) as world:
                world.launch(tree, checkpoint_file=str(folder / "run"))
                world.advance(0.1)
                assert world.robot.reporter.status == status


@cases.add("Interrupt a Resumable ten times", 20, "running leaves")
def _(size, folder, measuring):
    work = f"<Resumable>{inputs.sequence(FOR_EVER, size, 'Parallel')}</Resumable>"
    with World(folder) as world:
        tree = f'<ReactiveSequence><WaitUntil code="go"/>{work}</ReactiveSequence>'
        world.launch(tree, blackboard={"go": True})
        with measuring:
            for go in (True, False) * 10:
                world.robot.ros.parameters.apply({"blackboard.go": go})
                world.advance(0.05)


@cases.add("Reload, and set a parameter", 200, "nodes")
def _(size, folder, measuring):
    with World(folder) as world:
        world.launch(inputs.steps(size))
        with measuring:
            assert world.command("reload").success
            world.robot.ros.parameters.check("blackboard.n0", 1, declared=False)


WORK = {"work": {"type": "test_msgs/action/Fibonacci", "tree": "Main"}}


@cases.add("Ten missions after an edit of a data file, with checkpoints", 200, "stations")
def _(size, folder, measuring):
    visit = inputs.job(ports='goal.order="{stations[station].yaw}"')
    with World(folder) as world:
        world.serve_at_once()
        data = {"stations": inputs.write_stations(folder, size)}
        saved = str(folder / "run")
        world.launch(visit, data=data, missions=WORK, checkpoint_file=saved)
        inputs.write_stations(folder, size, x=2.0)
        with measuring:
            for _ in range(10):
                world.mission("work", station="s7")


@cases.add("A queue of missions, with checkpoints", 20, "missions")
def _(size, folder, measuring):
    missions = {"work": WORK["work"] | {"when_busy": "queue", "queue_size": size}}
    with World(folder) as world:
        world.serve_at_once()
        world.launch(inputs.job(), missions=missions, checkpoint_file=str(folder / "run"))
        with measuring:
            goals = [world.send_goal(WORK["work"]["type"], "work", {}) for _ in range(size)]
            world.finish(goals[-1])


@cases.add("Ten missions with kept keys, and checkpoints", 20, "keys")
def _(size, folder, measuring):
    keys = {f"k{n}": 0 for n in range(size)}
    tree = f'<Sequence><Script code="k0 += 1"/>{inputs.job()}</Sequence>'
    with World(folder) as world:
        world.serve_at_once()
        saved = str(folder / "run")
        world.launch(tree, missions=WORK, blackboard=keys, keep=list(keys), checkpoint_file=saved)
        with measuring:
            for _ in range(10):
                world.mission("work")


@cases.add("A feed chosen by a key", 20, "topics")
def _(size, folder, measuring):
    door = {"door": {"topic": "m{i}/door", **inputs.BOOL, "max_age": 1000.0}}
    tree = f'<Repeat num_cycles="{size}" index="{{i}}"><WaitUntil code="door"/></Repeat>'
    with World(folder) as world:
        doors = [world.publisher("std_msgs/msg/Bool", f"m{n}/door") for n in range(size)]
        world.launch(tree, topics=door, blackboard={"i": 0})
        with measuring:
            while world.robot.reporter.status != "SUCCESS":
                doors[world.robot.tree.blackboard["i"]].publish({"data": True})
                world.robot.ros.loop.run_once(0.05)


@cases.add("Keep publishing for a second", 5, "topics")
def _(size, folder, measuring):
    stream = '<KeepPublishing topic_name="v#" type="pkg/msg/Speed" msg.x="0.2" duration="1"/>'
    with World(folder) as world:
        world.launch(inputs.sequence(stream, size, "Parallel"))
        with measuring:
            world.finish()


@cases.add("Silent conditions, for a second", 20, "feeds")
def _(size, folder, measuring):
    tests = inputs.repeated('<ForceSuccess><Script code="a# := ok#"/></ForceSuccess>', size)
    with World(folder) as world:
        tree = f"<ReactiveSequence>{tests}{FOR_EVER}</ReactiveSequence>"
        world.launch(tree, topics=inputs.feeds(size))
        with measuring:
            world.advance(1)
