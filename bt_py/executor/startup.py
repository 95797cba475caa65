"""The wait before a tree's first tick, so that nothing fails on discovery alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from bt_py.ros.resources import TreeResources

_ACTIVE = 3  # lifecycle_msgs/State.PRIMARY_STATE_ACTIVE
_LOOK = 0.02
_ASK_AGAIN = 0.25
_COMPLAIN = 5.0


class Startup:
    """Calls `then` once the clock runs, the nodes are active, and the tree's resources are ready.

    Only the last wait is limited: a feed or server gets `timeout` seconds from when it was opened.
    """

    def __init__(
        self, host: TreeResources, nodes: Iterable[str], timeout: float, then: Callable[[], None]
    ) -> None:
        self._host, self._timeout, self._then = host, timeout, then
        self._inactive = {
            name: host.service("lifecycle_msgs/srv/GetState", f"{name}/get_state") for name in nodes
        }
        self._questions: dict[str, list[int]] = {name: [] for name in self._inactive}
        self._asked_at, self._held_until = -_ASK_AGAIN, 0.0
        self._complained_at = host.steady.now() - _COMPLAIN + 1
        self._timer = host.ros.loop.timer(_LOOK, self._look)
        self._timer.start(0.0)

    def cancel(self) -> None:
        """Wait no longer."""
        self._timer.stop()
        for name in list(self._inactive):
            self._forget(name)

    def _forget(self, name: str) -> None:
        client = self._inactive.pop(name)
        for number in self._questions[name]:
            client.raw.forget(number)

    def _answered(self, name: str, response: Any) -> None:
        if response.current_state.id == _ACTIVE:
            self._forget(name)

    def _ask(self) -> None:
        for name, client in self._inactive.items():
            if client.ready():
                asked = self._questions[name]
                asked.append(
                    client.raw.call(client.kind.request.blank(), partial(self._answered, name))
                )
                if len(asked) > 20:
                    client.raw.forget(asked.pop(0))

    def _look(self) -> None:
        ros, now = self._host.ros, self._host.steady.now()
        if now - self._asked_at >= _ASK_AGAIN:
            self._asked_at = now
            self._ask()
        awaited = [f"{name} to be active" for name in self._inactive]
        awaited += [] if ros.clock.started else ["/clock"]
        awaited += ros.goals.guardian.awaited()
        if awaited:
            self._held_until = now
        else:
            awaited = [
                each.awaited() for each in self._host.missing(self._timeout, self._held_until)
            ]
        if not awaited:
            self.cancel()
            self._then()
        elif now - self._complained_at >= _COMPLAIN:
            self._complained_at = now
            ros.log.info(f"waiting for {', '.join(dict.fromkeys(awaited))}")
