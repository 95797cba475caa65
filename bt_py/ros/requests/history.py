"""What a run remembers of one node's requests, so that finished work is not done twice."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

from bt_py.ros.pool import Resource
from bt_py.ros.requests.goal import GoalRequest
from bt_py.ros.requests.request import Request, RequestSlot


class SavedRequest(NamedTuple):
    """A request as a checkpoint has it: a goal to ask after, a reply, or both."""

    once: bool = False
    number: int = 0
    server: str = ""
    action_type: str = ""
    goal_id: bytes = b""
    reply: Any = None

    @property
    def position(self) -> tuple[Any, ...]:
        """A cheap value that changes whenever it must be saved again."""
        return self.once, self.number, self.server, self.goal_id, self.reply is not None


class History:
    """Keeps the requests marked `once`, and those that the node makes before any other has ended.

    No other may be left out after a pause: repeating the steps before it may have undone its work.
    """

    def __init__(self) -> None:
        self.requests: dict[RequestSlot, Request[Any]] = {}
        """Those that are under way, or that a pause has interrupted."""
        self.replies: dict[RequestSlot, Any] = {}
        self.last_sent: dict[Resource, int | None] = {}
        """The tick period of the node's last request to each server."""
        self.has_sent_since_halt = False
        self.interrupted_at: int | None = None
        """How many requests the run had sent when this node's was halted, if that is known."""
        self._taken: set[RequestSlot] = set()
        self._first_free: dict[tuple[str, bool], int] = {}
        """For each kind of request, a number below which every place is taken."""
        self._has_moved_on = False

    def __bool__(self) -> bool:
        return bool(self.requests or self.replies)

    def start_again(self) -> None:
        """Count the requests from the beginning, as the node starts or resumes."""
        self._taken, self._first_free, self._has_moved_on = set(), {}, False

    def add(self, request: Request[Any]) -> Request[Any]:
        """Give a new request its place. Return it, or the goal in that place if that goes on."""
        server, once = request.client.name, request.options.once
        if self._has_moved_on and not once:
            return request
        places = (
            RequestSlot(server, once, n) for n in count(self._first_free.get((server, once), 0))
        )
        place = next(each for each in places if each not in self._taken)
        self._taken.add(place)
        self._first_free[server, once] = place.number + 1
        earlier = self.requests.get(place)
        if isinstance(earlier, GoalRequest) and earlier.take_up(request.client, request.options):
            return earlier
        request.place, request.interrupted = place, earlier
        request.earlier_reply = self.replies.pop(place, None)
        self.requests[place] = request
        return request

    def interrupt(self, request: Request[Any]) -> None:
        """Keep a request that a pause has stopped, unless it has never gone out."""
        place = request.place
        if place is None:
            request.forget()
        elif request.sent_at is None:
            del self.requests[place]
            if request.interrupted is not None:
                self.requests[place] = request.interrupted
            if request.earlier_reply is not None:
                self.replies[place] = request.earlier_reply

    def end(self, request: Request[Any], succeeded: bool) -> None:
        """Note that a request is over. Another try gets the place of one that has failed."""
        if (place := request.place) is not None:
            self._forget(place)
            if succeeded and place.once:
                self.replies[place] = request.reply
            elif not succeeded:
                self._taken.discard(place)
                self._first_free.pop((place.server, place.once), None)
        self.move_on()

    def move_on(self) -> None:
        """From now on, remember only the requests that are marked `once`."""
        if not self._has_moved_on:
            self._has_moved_on = True
            for place in [*self.requests, *self.replies]:
                request = self.requests.get(place)
                if place.once:
                    continue
                if request is None or request.is_given_up:
                    self._forget(place)
                else:
                    self.requests.pop(place).place = None

    def forget_all(self) -> None:
        """Forget every request and reply."""
        for place in [*self.requests, *self.replies]:
            self._forget(place)

    def split_off(self) -> History:
        """Move every request and reply to a new History."""
        other = History()
        other.interrupted_at = self.interrupted_at
        other.requests, other.replies = self.requests, self.replies
        self.requests, self.replies = {}, {}
        return other

    def awaited(self) -> list[Request[Any]]:
        """Return the requests that have been given up, and may yet succeed."""
        requests = self.requests.values()
        return [each for each in requests if each.late_reply() is None and each.may_reply_late()]

    def saved(self) -> Iterator[SavedRequest]:
        """Yield what a restart needs."""
        for place in {**self.replies, **self.requests}:
            reply, request = self.replies.get(place), self.requests.get(place)
            if request is not None and request.sent_at is None:
                reply = request.earlier_reply if reply is None else reply
                request = request.interrupted or request
            if reply is None and request is not None and request.is_given_up:
                reply = request.late_reply()
            saved = SavedRequest(place.once, place.number, place.server, reply=reply)
            if reply is not None:
                yield saved
            elif isinstance(request, GoalRequest) and request.id:
                yield saved._replace(action_type=request.client.kind.name, goal_id=request.id)

    def _forget(self, place: RequestSlot) -> None:
        self.replies.pop(place, None)
        request = self.requests.pop(place, None)
        while request is not None:
            request.forget()
            request = request.interrupted
