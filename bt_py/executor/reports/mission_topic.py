"""`~/mission`: the current or last mission and the queue, as JSON."""

from __future__ import annotations

import json
from typing import Any

from bt_py.executor.missions.missions import Missions
from bt_py.ros.resources import TreeResources
from bt_py.ros.runtime import RosRuntime


def describe_missions(missions: Missions) -> dict[str, Any]:
    """Return the current or last mission, the queue, and the last that has been answered."""
    shown = missions.last or {"id": "", "name": "", "goal": None, "state": "IDLE", "result": None}
    goal = next((each for each in missions.begun() if each.run is not None), None)
    if goal is not None:
        state = "CLEANING_UP" if goal.is_cleaning_up else "RUNNING"
        state = "ENDING" if goal.message is not None else "PAUSED" if missions.paused else state
        shown = {**goal.describe(), "state": state, "result": None}
    return {
        **shown,
        "queue": [each.describe() for each in missions.waiting],
        "last": missions.last,
        "waits_for_operator": missions.waits_for_operator,
    }


class MissionTopic:
    """Publishes that description, latched, whenever that has changed."""

    def __init__(self, ros: RosRuntime, missions: Missions) -> None:
        self._loop, self._missions = ros.loop, missions
        self._published: dict[str, Any] | None = None
        self._publisher = TreeResources(ros).publisher(
            "std_msgs/msg/String", "~/mission", "latched", depth=1
        )

    def refresh(self) -> None:
        """Look for a change at the end of this pass of the loop."""
        self._loop.call_soon(self._publish)

    def _publish(self) -> None:
        if (description := describe_missions(self._missions)) != self._published:
            self._published = description
            text = json.dumps(description, ensure_ascii=False).encode(errors="replace").decode()
            self._publisher.publish(self._publisher.kind.make(data=text))
