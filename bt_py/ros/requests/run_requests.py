"""The requests of one run of a tree: when each may go out, and what a checkpoint needs of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from bt_py.core.engine.node import Node
from bt_py.ros.requests.client import ActionClient, SentGoal
from bt_py.ros.requests.goal import GoalRequest
from bt_py.ros.requests.history import History
from bt_py.ros.requests.history import SavedRequest as SavedRequest
from bt_py.ros.requests.outputs import RepliedKeys
from bt_py.ros.requests.request import Options, Request, RequestSlot
from bt_py.ros.requests.service import ServiceRequest
from bt_py.ros.requests.stream import Stream
from bt_py.ros.requests.tracker import why_still_live
from bt_py.ros.runtime import RosRuntime

R = TypeVar("R", bound=Request[Any])


class RunRecord:
    """Keeps a run's checkpoints, which are numbered. This one is for a run that has none."""

    def update(self) -> int:
        """Take a checkpoint if the run has moved on, and return the number of the latest."""
        return 0

    def is_on_disk(self, number: int) -> bool:
        """Tell whether a checkpoint, or a later one, is safe. If not, the tree is woken later."""
        return True


class RunRequests:
    """Owns every goal, call and stream of one run.

    During a tick a request is only submitted. It goes out after the tick, when all halts are
    known, so even a branch that started before the old one was halted waits its turn.
    """

    def __init__(self, ros: RosRuntime, open_action: Callable[[str, str], ActionClient]) -> None:
        self.steady = ros.steady
        self.record = RunRecord()
        self.turn = 0
        """Counts the ticks and halts, so that a node can tell that it has missed one."""
        self.sent = 0
        """Counts the requests that have gone out, apart from brakes and clean-up calls."""
        self.histories: defaultdict[Node, History] = defaultdict(History)
        self.halted: dict[Any, History] = {}
        """The requests of nodes that were halted for good, until the run goes on without them."""
        self.replied_keys = RepliedKeys()
        self._ros, self._tracker, self._open_action = ros, ros.goals, open_action
        self._submitted: dict[Request[Any], None] = {}
        self._is_held = False
        self._goals: list[SentGoal] = []
        self._streams: list[Stream] = []
        self._stalls = 0

    # For nodes.

    def begin(self, request: R) -> R:
        """Take a new request. Return it, or a goal from before a pause that has never stopped."""
        return cast(R, self.histories[request.node].add(request))

    def replace(self, request: GoalRequest) -> GoalRequest:
        """Return the request for a goal that takes a running one's place, with no cancel."""
        new = request.replacement()
        if new.place is not None:
            self.histories[new.node].requests[new.place] = new
        return new

    def end(self, request: Request[Any], succeeded: bool = False, keep: bool = False) -> None:
        """Give up a request that is over or halted. With `keep`, or in a pause, a reply counts."""
        self._submitted.pop(request, None)
        request.give_up()
        if request in self._streams:
            self._streams.remove(request)
            for other in self._streams:
                if other.client.name == request.client.name:
                    other.repeat()  # it has taken over, so the stop must not be the last word
        if keep or request.node.awaits_resume:
            self.histories[request.node].interrupt(request)
            if request.sent_at is not None:
                self.histories[request.node].interrupted_at = self.sent
        else:
            request.forget()
            self.histories[request.node].end(request, succeeded)

    def set_aside(self, node: Node) -> None:
        """Keep what a halted node has sent, in case the run ends before the reply comes."""
        self.halted.pop(node, History()).forget_all()
        self.halted[node] = self.histories[node].split_off()

    def clean_up(self, call: ServiceRequest) -> None:
        """Have a call go out and be answered although its node is halted."""
        self._submitted.pop(call, None)
        history = self.histories[call.node]
        if call.place is not None:
            del history.requests[call.place]
        history.move_on()  # it may undo the request that was interrupted
        self._tracker.add_cleanup_call(call)

    def hold_requests(self) -> None:
        """Let none of this tick's requests go out. Their nodes submit them again in the next."""
        self._is_held = True

    def is_finishing(self, node: Node) -> bool:
        """Tell whether a goal that a node has given up still runs, and may go on."""
        left = self._tracker.finishing()
        return any(goal.owner == node.node_path and goal.may_finish() for goal in left)

    # For requests: see RequestOwner.

    @property
    def cancel_timeout(self) -> float:
        """The seconds that a request may be held back."""
        return self._tracker.cancel_timeout

    def held_by_cancel(self) -> str:
        """Describe a cancelled goal, of any run, that a new request must wait for."""
        self._tracker.revive_lost()
        goal = self._tracker.unfinished_cancel()
        return "" if goal is None else why_still_live(goal)

    def must_wait(self, request: Request[Any]) -> bool:
        """Tell whether a halted node's work is still going on, or it is too soon for the server.

        That gets one request from a node in a tick period, also in a loop that each reply wakes.
        A halt clears the record of a brake, which may get only one tick.
        """
        waits, period = request.options.wait_for_cancels, self._ros.tick_period
        history = self.histories[request.node]
        has_sent = period is not None and period == history.last_sent.get(request.client)
        if waits:
            return has_sent or self._tracker.is_finishing_work()
        return has_sent and history.has_sent_since_halt

    def submit(self, request: Request[Any]) -> None:
        """Send a request after the tick. A brake goes at once, since its node may be halted."""
        if request.options.wait_for_cancels:
            self._submitted[request] = None
        else:
            self._send(request)

    def changed(self, request: Request[Any]) -> None:
        """Tell the tracker's listeners."""
        for listener in self._tracker.listeners:
            listener(request)

    # For the run.

    def drop_submitted(self) -> None:
        """Forget the requests that have not gone out, as a tick or a halt begins."""
        if not self.turn:
            self.replied_keys.start()
        self._submitted.clear()
        self._goals = [goal for goal in self._goals if goal.id in goal.client.goals]
        self.turn, self._is_held = self.turn + 1, False
        self._stalls = self._tracker.guardian.notice_stalls()

    def send_submitted(self) -> None:
        """Save the run, and send this tick's requests. One that is held is submitted again."""
        self._tracker.poll_cleanup_calls()
        for node in [node for node, history in self.halted.items() if not history.awaited()]:
            self.halted.pop(node).forget_all()
        requests, self._submitted = {} if self._is_held else self._submitted, {}
        latest = self.record.update()
        for request in requests:
            # It keeps its number, since another branch may move on in every tick.
            needed = latest if request.checkpoint is None else request.checkpoint
            request.checkpoint = None if self.record.is_on_disk(needed) else needed
            is_held = self._tracker.is_finishing_work() or self.held_by_cancel()
            if request.checkpoint is None and not is_held:
                self._send(request)

    def live(self) -> list[SentGoal]:
        """Return this run's goals that a server may be working on."""
        return [goal for goal in self._goals if goal.live]

    def halt_all(self) -> None:
        """Cancel this run's goals, except those that may be left to finish."""
        self._stop_streams()
        for goal in self._goals:
            goal.halt()

    def cancel_all(self, action: str | None = None) -> None:
        """Cancel this run's goals, or only those on the action of this full name."""
        if action is None:
            self._stop_streams()
        for goal in self._goals:
            if action in (None, goal.client.name):
                goal.cancel_now()

    # For checkpoints.

    def saved(self, node: Node) -> list[SavedRequest]:
        """Return what a restart needs of a node's requests."""
        return [*self.histories[node].saved()] if node in self.histories else []

    def restore(self, node: Any, saved: Iterable[SavedRequest]) -> None:
        """Take back a node's part of that, and ask the servers what became of the goals.

        A server or a type that is left out is the one that the node's ports name.
        """
        history = self.histories[node]
        for each in saved:
            place = RequestSlot(each.server or node._open_client().name, each.once, each.number)
            if each.reply is not None:
                history.replies[place] = each.reply
            elif each.goal_id:
                client = self._open_action(each.action_type or node.action_type, each.server)
                request = history.requests[place] = GoalRequest(self, node, client, Options())
                request.recall(each.goal_id)
                history.interrupted_at = self.sent  # no other could go out before it had ended

    def _send(self, request: Request[Any]) -> None:
        if self._tracker.guardian.notice_stalls() != self._stalls:
            return  # the tick has been stuck, so what its guards saw is old
        history = self.histories[request.node]
        history.last_sent[request.client], history.has_sent_since_halt = self._ros.tick_period, True
        self.sent += request.options.wait_for_cancels
        request.send()
        if isinstance(request, GoalRequest) and request.goal is not None:
            self._goals.append(request.goal)
        elif isinstance(request, Stream):
            self._streams.append(request)

    def _stop_streams(self) -> None:
        while self._streams:
            self._streams.pop().give_up()
