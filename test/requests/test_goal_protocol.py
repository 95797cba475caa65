"""The goal state machine, without ROS, against a server and network that act in any order."""

import itertools
import random

import pytest

from bt_py.transport.goal_protocol import GIVE_UP, CancelReply, Goal, GoalState, Outcome

TIMEOUT = 1.0


class Exchange:
    """One goal, its server, and the messages in flight between them."""

    def __init__(self):
        self.now = 0.0
        self.server = "unaware"  # then running, cancelling, an Outcome, or dead
        self.requests = ["goal"]
        self.replies = []
        self.result_asked = False
        self.obeys = True
        self.goal = Goal(self, self.now, TIMEOUT)

    def request_cancel(self):
        self.requests.append("cancel")

    def request_result(self):
        self.requests.append("result")

    @property
    def working(self):
        return self.server in ("running", "cancelling")

    def serve(self, request, accept=True):
        self.requests.remove(request)
        if self.server == "dead":
            return
        known = self.server not in ("unaware", Outcome.REJECTED)
        if request == "goal":
            self.server = "running" if accept else Outcome.REJECTED
            self.replies.append((Goal.acknowledged, accept))
        elif request == "result" and not known:
            self.replies.append((Goal.finished, Outcome.LOST))
        elif request == "result":
            self.result_asked = True
            self.end(None)
        elif self.server == "running":
            self.server = "cancelling" if self.obeys else "running"
            reply = CancelReply.AGREED if self.obeys else CancelReply.REFUSED
            self.replies.append((Goal.cancel_answered, reply))
        else:
            reply = CancelReply.TOO_LATE if known else CancelReply.UNKNOWN
            self.replies.append((Goal.cancel_answered, reply))

    def end(self, outcome):
        if outcome and self.working:
            self.server = outcome
        if self.result_asked and isinstance(self.server, Outcome):
            self.result_asked = False
            self.replies.append((Goal.finished, self.server))

    def deliver(self, reply):
        self.replies.remove(reply)
        reply[0](self.goal, self.now, reply[1])

    def wait(self, seconds):
        self.now += seconds
        if self.server == "dead":  # discovery says so each time it is asked
            self.goal.server_lost(self.now)
        self.goal.poll(self.now)

    def lose_server(self):
        self.server = "dead"
        self.goal.server_lost(self.now)

    def flush(self):
        while self.replies or [each for each in self.requests if each != "goal"]:
            for request in [each for each in self.requests if each != "goal"]:
                self.serve(request)
            for reply in self.replies[:]:
                self.deliver(reply)

    def check_safety(self):
        goal = self.goal
        if goal.outcome is not None and self.working and goal.state is not GoalState.LOST:
            assert goal.blocking, "a new goal could overlap this one"
        if goal.state is GoalState.ENDED:
            assert not self.working
        if goal.outcome is Outcome.SUCCEEDED:
            assert self.server in (Outcome.SUCCEEDED, "dead")

    def check_liveness(self):
        """With a calm network and a willing server, an unwanted goal ends, and is seen to."""
        self.obeys = True
        self.goal.cancel(self.now)
        for _ in range(40):
            if "goal" in self.requests:
                self.serve("goal")
            self.flush()
            self.end(Outcome.CANCELED if self.server == "cancelling" else None)
            self.wait(max(1.0, self.now))
        assert not self.working, "orphaned"
        assert not self.goal.live and self.goal.outcome is not None
        assert self.goal.settled or self.server == "dead"


EVENTS = {
    "halt": lambda it: it.goal.cancel(it.now),
    "accept": lambda it: "goal" in it.requests and it.serve("goal"),
    "reject": lambda it: "goal" in it.requests and it.serve("goal", accept=False),
    "deliver": Exchange.flush,
    "result": lambda it: it.end(Outcome.SUCCEEDED),
    "timeout": lambda it: it.wait(TIMEOUT),
    "loss": Exchange.lose_server,
}


def test_every_order_of_events():
    for length in range(len(EVENTS) + 1):
        for order in itertools.permutations(EVENTS, length):
            exchange = Exchange()
            for name in order:
                EVENTS[name](exchange)
                exchange.check_safety()
            exchange.check_liveness()


def test_random_histories_with_reordered_and_lost_messages():
    rng = random.Random(2)
    reached = set()
    for _ in range(3000):
        it, first = Exchange(), None
        for _ in range(rng.randrange(30)):
            it.obeys = rng.random() < 0.6
            roll = rng.random()
            if roll < 0.3 and it.requests:
                it.serve(rng.choice(it.requests), accept=rng.random() < 0.85)
            elif roll < 0.55 and it.replies:
                it.deliver(rng.choice(it.replies))
            elif roll < 0.62 and it.replies:
                it.replies.remove(rng.choice(it.replies))
            elif roll < 0.66 and it.requests:
                it.requests.remove(rng.choice(it.requests))
            elif roll < 0.72:
                it.end(rng.choice([Outcome.SUCCEEDED, Outcome.ABORTED, Outcome.CANCELED]))
            elif roll < 0.8:
                it.goal.cancel(it.now)
            elif roll < 0.82:
                it.goal.server_lost(it.now)  # cut off, but still alive
            elif roll < 0.84:
                it.goal.server_appeared(it.now)
            elif roll < 0.86:
                it.goal.server_returned(it.now)
                assert it.goal.state is not GoalState.LOST
            else:
                it.wait(rng.choice([0.1, 0.6, 6.0]))
            it.check_safety()
            first = first or it.goal.outcome
            assert it.goal.outcome is first
            reached |= {it.goal.state, first}
        it.check_liveness()
    # Those two need a stuck loop or a second server.
    assert reached >= {*GoalState, *Outcome} - {Outcome.STALLED, Outcome.AMBIGUOUS}


def test_a_cancel_that_overtook_the_goal_is_repeated_at_once_on_the_acknowledgement():
    it = Exchange()
    it.goal.cancel(0.0)
    it.flush()
    it.serve("goal")
    it.flush()
    assert it.server == "cancelling"


@pytest.mark.parametrize(("waited", "blocking"), [(GIVE_UP / 2, True), (GIVE_UP, False)])
def test_a_goal_that_never_arrived_stops_blocking_only_after_a_long_time(waited, blocking):
    it = Exchange()
    it.wait(waited)
    it.flush()
    assert it.goal.blocking is blocking
