"""The process's goals, over all trees: none is orphaned, and none overlaps a cancelled one."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from bt_py.ros.goals.protocol import CancelReply, State

if TYPE_CHECKING:
    from bt_py.ros.goals.channels import ActionChannel, SentGoal
    from bt_py.ros.host import Ros

_POLL = 0.1
_SURVEY_EVERY = 3


class Ledger:
    """Follows every goal to its end, and holds new requests back while a cancelled one lives.

    A node only offers its request during a tick. Offers go out after the tick, when all its halts
    are known, so even a branch that started before the old one was halted waits its turn.
    """

    def __init__(self, ros: Ros) -> None:
        self.cancel_timeout = 2.0
        self.offers: dict[object, Callable[[], None]] = {}
        self._log = ros.log
        self._channels: dict[ActionChannel, None] = {}
        self._timer = ros.loop.timer(_POLL, self._poll)
        self._polls = 0

    def follow(self, channel: ActionChannel) -> None:
        """Look after a channel for as long as it has unsettled goals."""
        self._channels[channel] = None
        if not self._timer.running:
            self._timer.start()

    def live(self) -> list[SentGoal]:
        """Return the goals that a server may be working on."""
        return [goal for each in self._channels for goal in each.goals.values() if goal.live]

    def blocker(self) -> SentGoal | None:
        """Return a cancelled goal that has not ended, if there is one."""
        for channel in list(self._channels):
            channel.recover_lost()
        return next((goal for goal in self.live() if goal.blocking), None)

    def cut_off(self) -> list[SentGoal]:
        """Return the goals whose server vanished, and that no cancel is known to have reached."""
        goals = (goal for channel in self._channels for goal in channel.goals.values())
        return [goal for goal in goals if goal.cut_off and not goal.live and not goal.settled]

    def unconfirmed(self) -> list[SentGoal]:
        """Return the cancelled goals that have outlived `cancel_timeout`."""
        limit = time.monotonic() - self.cancel_timeout
        return [goal for goal in self.live() if goal.blocking and goal.unwanted_at <= limit]

    def dispatch(self) -> None:
        """Act on this tick's offers. One that is still held back is made again in the next."""
        offers, self.offers = self.offers, {}
        for send in offers.values():
            send()

    def cancel_all(self) -> None:
        """Drop every offer and cancel every goal."""
        self.offers.clear()
        for goal in self.live():
            goal.withdraw()

    def _poll(self) -> None:
        self._polls += 1
        for channel in list(self._channels):
            if not channel.poll(survey=self._polls % _SURVEY_EVERY == 0):
                del self._channels[channel]
        for goal in self.unconfirmed():
            if not goal.reported:
                goal.reported = True
                self._log.error(f"{why_still_live(goal)}; new goals are held until it ends")
        if not self._channels:
            self._timer.stop()


def why_still_live(goal: SentGoal) -> str:
    """Describe a cancelled goal that has not ended."""
    if goal.state is State.RECALLING:
        cause = "its server has not acknowledged it"
    elif goal.last_cancel_reply is CancelReply.REFUSED:
        cause = "its server rejects the cancel"
    elif goal.last_cancel_reply in (CancelReply.AGREED, CancelReply.TOO_LATE):
        cause = "its server agreed to the cancel but goes on"
    else:
        cause = "its server does not answer the cancel"
    return f"cancelled {goal} has not ended: {cause}"
