"""`~/mission`: the current or last mission and the queue, as JSON."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from bt_py.ros.resources import TreeResources
from bt_py.ros.runtime import RosRuntime


class MissionTopic:
    """Publishes what `describe` gives, latched, whenever that has changed."""

    def __init__(self, ros: RosRuntime, describe: Callable[[], dict[str, Any]]) -> None:
        self._loop, self._describe = ros.loop, describe
        self._published: dict[str, Any] | None = None
        self._publisher = TreeResources(ros).publisher(
            "std_msgs/msg/String", "~/mission", "latched", depth=1
        )

    def refresh(self) -> None:
        """Look for a change at the end of this pass of the loop."""
        self._loop.call_soon(self._publish)

    def _publish(self) -> None:
        if (description := self._describe()) != self._published:
            self._published = description
            text = json.dumps(description, ensure_ascii=False).encode(errors="replace").decode()
            self._publisher.publish(self._publisher.kind.make(data=text))
