"""Clients' goals in the checkpoint, so that they have their old IDs again after a restart.

A goal that has no answer yet has the parts `goal/<id>` and `progress/<id>`. Then `answer/<id>`
takes their place, for a client that has missed it.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from typing import Any

from bt_py.core.run import RunState
from bt_py.executor.checkpoints import Checkpoints
from bt_py.executor.checkpoints.values import Encoder, decode, explain
from bt_py.executor.missions.goal import End, MissionGoal
from bt_py.executor.missions.mission import Mission, Order
from bt_py.ros.runtime import RosRuntime

_SAVED_ANSWERS = 100


class SavedGoals:
    """Without a checkpoint, this does nothing."""

    def __init__(self, ros: RosRuntime, checkpoints: Checkpoints) -> None:
        self._ros, self._checkpoints = ros, checkpoints
        self._encoder = Encoder(ros.transport)
        self._answers: deque[str] = deque()

    def add(self, goal: MissionGoal) -> None:
        """Save a goal that has been accepted."""
        if self._checkpoints.enabled:
            journal = self._checkpoints.journal
            keys = {key: self._encode(value) for key, value in goal.order.keys.items()}
            data = {"mission": goal.action.key, "tree": goal.order.tree, "keys": keys}
            journal.put(f"goal/{goal.handle.id.hex()}", data)
            journal.commit_soon()

    def update(self, goal: MissionGoal) -> None:
        """Save how far a goal has come, or its answer once that is settled."""
        journal, name = self._checkpoints.journal, goal.handle.id.hex()
        if not self._checkpoints.enabled:
            return
        is_cancelled = goal.handle.cancel_requested()
        if goal.message is None:
            end = goal.end and [goal.end.state.name, goal.end.reason]
            progress = {"has_begun": goal.has_begun, "is_cancelled": is_cancelled, "end": end}
            journal.put(f"progress/{name}", progress)
            journal.commit_soon()
            return
        if f"answer/{name}" not in journal.parts:
            self._answers.append(name)
        while len(self._answers) > _SAVED_ANSWERS:
            journal.put(f"answer/{self._answers.popleft()}", None)
        self._remove(name)
        result = self._encode(goal.result)
        answer = {"mission": goal.action.key, "succeeded": goal.succeeded, "result": result}
        shown = goal.describe_answer() if goal.has_begun else None
        journal.put("last_mission", shown or journal.get("last_mission"))
        journal.put(f"answer/{name}", {**answer, "is_cancelled": is_cancelled})
        goal.commit = journal.commit()

    def last_mission(self) -> dict[str, Any] | None:
        """Return the description of the last mission that ran before the restart."""
        last: dict[str, Any] | None = self._checkpoints.journal.get("last_mission")
        return last

    def restore(self, missions: Mapping[str, Mission]) -> list[MissionGoal]:
        """Give the servers their goals and results back. Return those with no answer, in turn."""
        journal, goals = self._checkpoints.journal, []
        answers = journal.section("answer/")
        self._answers = deque(answers)
        for name, data in answers.items():
            if (mission := missions.get(data["mission"])) is not None:
                handle = mission.server.restore(bytes.fromhex(name), None, data["is_cancelled"])
                handle.finish(data["succeeded"], self._result(mission, data["result"]))
        for name, data in journal.section("goal/").items():
            progress = journal.get(f"progress/{name}") or {}
            try:
                goals.append(self._goal(missions, name, data, progress))
            except Exception as error:
                self._ros.log.error(f"the saved goal {name} is not run: {explain(error)}")
                if not progress.get("has_begun"):  # or it goes on once the cause is put right
                    self._remove(name)
        return sorted(
            goals, key=lambda it: (not it.has_begun, it.action.options.when_busy != "replace")
        )

    def _encode(self, value: Any) -> Any:
        try:
            return self._encoder.encode(value)
        except Exception:  # in the test kit, a message can hold anything
            return None

    def _remove(self, name: str) -> None:
        for kind in ("goal", "progress"):
            self._checkpoints.journal.put(f"{kind}/{name}", None)

    def _goal(
        self, missions: Mapping[str, Mission], name: str, data: Any, progress: Any
    ) -> MissionGoal:
        if (mission := missions.get(data["mission"])) is None:
            raise ValueError(f"there is no mission '{data['mission']}' any more")
        keys = {key: decode(each, self._ros.transport) for key, each in data["keys"].items()}
        handle = mission.server.restore(
            bytes.fromhex(name), None, progress.get("is_cancelled", False)
        )
        goal = MissionGoal(mission, handle, self._ros.steady.now())
        tree = data["tree"] if mission.options.is_execute_tree else mission.options.tree
        goal.take_order(Order(tree, keys))
        goal.has_begun = progress.get("has_begun", False)
        if end := progress.get("end"):
            goal.end = End(RunState[end[0]], end[1])
        return goal

    def _result(self, mission: Mission, data: Any) -> Any:
        try:
            return mission.type.result.convert(decode(data, self._ros.transport), {})
        except Exception as error:  # the action's type has changed
            return mission.failure(f"its result cannot be read after a restart: {explain(error)}")
