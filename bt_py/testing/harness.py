"""A tree under test: what a test does to it, and what it can ask."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.result import Failure
from bt_py.core.run import RunState
from bt_py.core.status import FAILURE, IDLE, RUNNING, SUCCESS, Status
from bt_py.core.tree import Tree
from bt_py.testing.errors import UsageError, refuse
from bt_py.testing.executor import PlayedExecutor
from bt_py.testing.missions import SentMission
from bt_py.testing.record import brief, describe_feed
from bt_py.testing.robot import PlayedRobot
from bt_py.testing.ros_nodes import PlayedNode
from bt_py.testing.scripted import ScriptedNode, Step
from bt_py.testing.servers import PlayedAction, PlayedService
from bt_py_pytest import session

__tracebackhide__ = True
PATIENCE = 600.0
"""Seconds on the tree's clock that `run()` gives it to finish."""


class Harness:
    """What `load` returns. `str()` draws the tree with its statuses.

    A `node` argument is a name, an ID, the end of a path, or an action, service or topic name.
    It means every node that matches, and raises UsageError if none does.
    """

    def __init__(
        self,
        executor: PlayedExecutor,
        robot: PlayedRobot,
        tick_rate: float,
        warnings: list[str],
        guesses: list[str],
    ) -> None:
        self.warnings = warnings
        """What the executor would warn of at load."""
        self.guesses = guesses
        """What has been guessed about unknown nodes, a line for each."""
        self._executor, self._robot, self._period = executor, robot, 1 / tick_rate
        self._topics, self._clock, self._record = robot.topics, robot.steady, executor.trees.record
        self._use()

    @property
    def blackboard(self) -> Blackboard:
        """The keys of the tree that is running, or that has run last."""
        return self._tree.blackboard

    def script(
        self,
        node: str,
        *results: Step,
        outputs: Mapping[str, Any] | None = None,
        reason: str = "",
    ) -> None:
        """Make a node give these results, one a tick, and the last for ever. None at all undoes it.

        `outputs`, by port, are written when it finishes. `reason` is that of its failures.
        """
        self._use().trees.script(node, results, outputs or {}, reason)

    def server(self, name: str) -> PlayedAction:
        """Play the server of an action, given by its name or by a node that uses it.

        From now on the nodes that use it run their own code, unless they are scripted.
        """
        self._use()
        return self._robot.play_action(name)

    def service(self, name: str) -> PlayedService:
        """Play a service, in the same way."""
        self._use()
        return self._robot.play_service(name)

    def ros_node(self, name: str, /, **parameters: Any) -> PlayedNode:
        """Play another ROS node, with these parameters. The nodes that manage it run their code."""
        self._use()
        played = self._robot.play_node(name)
        played.parameters.update(parameters)
        return played

    def published(self, topic: str) -> list[Any]:
        """Return the messages that the tree has published on a topic."""
        self._use()
        return self._robot.published(topic)

    def set_parameter(self, name: str, value: Any) -> None:
        """Set a node's own Parameter, as `ros2 param set` would. A refusal is a TreeError."""
        parameters = self._robot.ros.parameters
        if name not in parameters.claims:
            refuse("parameter", name, parameters.claims)
        parameters.check(name, value, declared=True)
        parameters.apply({name: value})

    def feed(self, key: str, value: Any) -> None:
        """Give a fed key this value, which stays fresh until `silence`."""
        self._topics.set_key(key, value)

    def publish(self, topic: str, message: Any) -> None:
        """Give a message, as a dict or an object, to a topic's TopicConditions and fed keys."""
        self._topics.set_topic(topic, message)

    def transform(
        self,
        source_frame: str,
        target_frame: str,
        xyz: Sequence[float] = (0.0, 0.0, 0.0),
        rpy: Sequence[float] = (0.0, 0.0, 0.0),
    ) -> None:
        """Put one frame at this place in another. TF keeps that fresh until `silence(source)`."""
        self._topics.set_transform(source_frame, target_frame, xyz, rpy)

    def silence(self, key_or_topic: str, age: float = 0.0) -> None:
        """Stop a feed's messages. `age` makes the last one that old; `math.inf` withdraws it."""
        self._topics.silence(key_or_topic, age)

    def tick(self) -> Status:
        """Tick once. No time passes."""
        return self._use().tick()

    def advance(self, seconds: float) -> None:
        """Move the clock, without a tick."""
        self._robot.advance(_duration(seconds))
        if seconds:
            self._topics.republish()
        self._executor.catch_up()

    def run(self, seconds: float | None = None) -> Status:
        """Tick at the tick rate until the tree finishes, or for `seconds` at most.

        It goes on through a mission's clean-up, and returns the first of the two results.
        """
        end = self._clock.now() + (PATIENCE if seconds is None else _duration(seconds))
        result = RUNNING
        while True:
            status = self.tick()
            result = status if result is RUNNING else result
            if status is not RUNNING and not self._executor.is_cleaning_up:
                return result
            if (left := end - self._clock.now()) <= 1e-9:
                break
            for thread in self._tree.context.threads.values():  # a thread works in real time
                thread.join(self._period)
            self.advance(min(self._period, left))
        if seconds is None:
            leaves = [node.name for node in self._tree.running_leaves()]
            still = ", ".join(leaves) or self._tree.name
            raise AssertionError(f"still RUNNING after {PATIENCE:g} s: {still}")
        return result

    def pause(self) -> None:
        """Halt the running leaves and freeze the tree's time, as `~/pause` does. Feeds age on."""
        self._use().pause()

    def resume(self) -> None:
        """Go on after a pause or a restart. The next tick starts the interrupted leaves again."""
        self._use().resume()

    def halt(self) -> None:
        """Halt and rewind the tree. This cancels a mission, whose clean-up then has its turn."""
        self._use().halt()

    def stop(self) -> None:
        """Do as `~/stop` does: abort the mission and the queued ones, with no clean-up."""
        self._use().stop()

    def start(self) -> None:
        """Do as `~/start` does: run a fresh tree, or give up a mission that cannot go on."""
        self._use().start()

    def restart(self, *, crash: bool = True) -> None:
        """Kill the executor, and start it again with its checkpoint. A run comes up paused.

        Without `crash` it ends in order, as on a signal, so its halt hooks run. Scripts, played
        servers, feeds and counts go on. A checkpoint that is refused raises TreeError.
        """
        self._use().restart(crash)

    def send(self, mission: str, goal: Mapping[str, Any] | None = None) -> SentMission:
        """Send a further goal to one of the missions. It becomes `mission`."""
        return self._use().send(mission, goal or {})

    @property
    def failure(self) -> Failure | None:
        """The tree's last failure, with its `path`, `reason` and `no_data`."""
        ended = self._executor.ended
        return self._tree.failure or (None if ended is None else ended.tree.failure)

    @property
    def mission(self) -> SentMission:
        """The mission that was sent last, with its `outcome`, `result` and `feedback`."""
        if self._mission is None:
            raise UsageError("no mission was sent: use load(..., mission=NAME, goal={...})")
        return self._mission

    def running(self, node: str) -> bool:
        """Tell whether a node is RUNNING now."""
        return any(
            each.node.node_status is RUNNING and not each.node.awaits_resume
            for each in self._find(node)
        )

    def started(self, node: str) -> int:
        """Count a node's starts. One that a condition such as `_skipIf` prevented is none."""
        return len(self.start_order(node))

    def succeeded(self, node: str) -> int:
        """Count a node's successes."""
        return self._count(node, SUCCESS)

    def failed(self, node: str) -> int:
        """Count a node's failures."""
        return self._count(node, FAILURE)

    def halted(self, node: str) -> int:
        """Count the times that a node was halted while it ran."""
        return self._count(node, IDLE)

    def why(self, node: str) -> str:
        """Return the reason for a node's latest failure. It must have failed."""
        nodes, failures = {each.node for each in self._find(node)}, self._record.failures
        for each in reversed(failures):
            if each in nodes:
                return failures[each].reason
        raise AssertionError(f"{node} has not failed")

    def start_order(self, *nodes: str) -> list[str]:
        """Return these names in the order of their nodes' starts, once for each start."""
        if not nodes:
            raise UsageError("name the nodes whose order is wanted")
        names = {each.node: name for name in nodes for each in self._find(name)}
        return [names[node] for node in self._record.starts if node in names]

    def sent(self, node: str) -> list[dict[str, Any]]:
        """Return the inputs, by port, that the tree gave a scripted node at each of its starts."""
        found = self._find(node)
        if not all(each.keeps_inputs for each in found):
            raise UsageError(f"only a scripted node's inputs are kept, and {node} is not scripted")
        nodes = {each.node for each in found}
        return [values for each, values in self._record.sent if each in nodes]

    def forget(self) -> None:
        """Forget what has started, ended and been sent so far. The tree goes on as it is."""
        self._record.clear()

    def __str__(self) -> str:
        tree = self._tree
        scripted = {node for node, each in self._executor.current.scripted.items() if each.scripted}
        state = ", paused" * self._paused + " (* is scripted)" * bool(scripted)
        lines = [f"{tree.name} in {tree.root.spec.file} at {tree.context.clock.now():g} s{state}"]
        lines += self._record.draw(tree, scripted)
        lines += map(describe_feed, self._topics.feeds)
        own = [key for key in self.blackboard if key not in self.blackboard.feeds]
        lines += [f"{key} = {brief(self.blackboard[key])}" for key in own]
        return "\n".join([*lines, *self.warnings, *self.guesses])

    def __repr__(self) -> str:
        return f"<{self._tree.name}>"

    @property
    def _paused(self) -> bool:
        return self._executor.current.run.state is RunState.PAUSED

    @property
    def _tree(self) -> Tree:
        return self._executor.current.tree

    @property
    def _mission(self) -> SentMission | None:
        return self._executor.sent[-1] if self._executor.sent else None

    def _use(self) -> PlayedExecutor:
        if session.drawings is not None:
            session.drawings[self.__str__] = None
        return self._executor

    def _find(self, name: str) -> list[ScriptedNode]:
        return self._use().trees.find(name)

    def _count(self, name: str, status: Status) -> int:
        return sum(self._record.ends[each.node, status] for each in self._find(name))


def _duration(seconds: float) -> float:
    if not 0 <= seconds < math.inf:
        raise UsageError(f"expected 0 or more seconds, got {seconds!r}")
    return seconds
