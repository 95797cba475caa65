"""Guarantee 4 in the real executor, whatever its servers and its operator do."""

import random

import pytest

from bt_py.transport.memory.actions import Server
from support.memory_world import MemoryWorld, job

NAMES = ("a", "b", "c")
TREES = [
    '<ReactiveFallback><ReactiveSequence><ScriptCondition code="go"/>{a}</ReactiveSequence>'
    "<Sequence>{b}{c}</Sequence></ReactiveFallback>",
    '<Fallback><Timeout msec="300">{a}</Timeout><ReactiveSequence><ScriptCondition code="go"/>'
    "{b}</ReactiveSequence>{c}</Fallback>",
    '<WhileDoElse><ScriptCondition code="go"/><Sequence>{a}{b}</Sequence>'
    '<RetryUntilSuccessful num_attempts="3">{c}</RetryUntilSuccessful></WhileDoElse>',
]
"""Each wants one goal at a time. So a second one, on any server, is an overlap."""
POLICIES = [
    "accept",
    "accept",
    "reject",
    "hold",
    "obey_cancels",
    "refuse_cancels",
    "ignore_cancels",
]
COMMANDS = ["pause", "resume", "resume", "stop", "start", "start", "reload"]


def play(seed, folder):
    """Return how many goals there were, and how many of them had to be cancelled."""
    dice, world = random.Random(seed), MemoryWorld(folder)
    servers, overlaps = [world.server(name) for name in NAMES], []

    def running():
        return [goal for server in servers for goal in server.running]

    def watch(server: Server):
        def on_goal(goal, arrive=server.on_goal):
            overlaps.extend(running()[1:])
            arrive(goal)

        return Server(on_goal, server.on_cancel, server.id, server.goals)

    world.graph.action_servers = {k: watch(v) for k, v in world.graph.action_servers.items()}
    jobs = {name: job(name=name, ports='accept_timeout="0.5"') for name in NAMES}
    tree = dice.choice(TREES).format(**jobs)
    robot = world.run(tree, {"blackboard.go": True}, on_finish="repeat", cancel_timeout=1)
    for _ in range(80):
        server, roll = dice.choice(servers), dice.random()
        if roll < 0.3:
            getattr(server, dice.choice(POLICIES))()
        elif roll < 0.6 and server.running:
            getattr(server, dice.choice(["succeed", "abort", "cancel", "feedback"]))()
        elif roll < 0.85:
            robot.tree.blackboard["go"] = dice.random() < 0.5
        else:
            world.command(dice.choice(COMMANDS))
        # Under 0.1 s a step, no goal waits the 10 s after which it counts as never received.
        world.advance(dice.choice([0, 0, 0.05, 0.1]))
        assert not overlaps
        assert len(robot.ros.goals.live()) >= len(running())
    robot.shut_down()
    for server in servers:
        server.accept().obey_cancels()
    world.advance(1)
    assert not running() and not robot.ros.goals.live() and not overlaps
    return sum(len(each.goals) for each in servers), sum(len(each.cancels) for each in servers)


@pytest.mark.parametrize("first_seed", range(0, 100, 25))
def test_no_goal_is_orphaned_and_none_overlaps_a_cancelled_one(first_seed, tmp_path):
    counts = [play(seed, tmp_path) for seed in range(first_seed, first_seed + 25)]
    goals, cancels = map(sum, zip(*counts, strict=True))
    assert goals > cancels > 25
