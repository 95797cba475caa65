"""Which message counts and how old it is, in every order of events and with any clock."""

import itertools
import math
import random

import pytest

from bt_py.ros.topics.freshness import Freshness, Heard
from bt_py.ros.topics.sender_clock import SenderClock, Timing
from bt_py.ros.topics.senders import Senders
from bt_py.transport.interface import LATCHED, PublisherInfo

OFFSETS = [0.0, 0.3, -0.3, 2.0, -2.0, 120.0, -120.0]
START = 1000.0


class Link:
    """A publisher whose clock is `offset` behind ours, and a listener that polls."""

    def __init__(self, offset, window=0.05, present_since=START):
        self.clock, self.offset, self.window = SenderClock(), offset, window
        self.present_since = present_since

    def age_on_arrival(self, sent, delay=0.001):
        latest = math.ceil((sent + delay) / self.window) * self.window
        stamp = sent - self.offset
        self.clock.learn(Timing(stamp, latest - self.window, latest), self.present_since)
        return latest - self.clock.sent_at(stamp, latest)

    def stream(self, begin, seconds, delay=lambda: 0.001):
        return [self.age_on_arrival(begin + n / 10, delay()) for n in range(int(seconds * 10))]


@pytest.mark.parametrize("offset", OFFSETS)
@pytest.mark.parametrize("window", [0.001, 0.05, 0.25])
@pytest.mark.parametrize("silent_for", [0, 500])
def test_a_healthy_stream_is_fresh_whatever_its_clock_says(offset, window, silent_for):
    rng, link = random.Random(1), Link(offset, window)
    ages = link.stream(START + silent_for, 600, lambda: rng.choice([0.001] * 9 + [0.04]))
    assert max(ages[15:]) < 2 * window + 0.1


@pytest.mark.parametrize("offset", [0.0, -2.0, 2.0, 120.0, -120.0])
def test_one_message_from_a_new_publisher_is_fresh_whatever_its_clock_says(offset):
    assert Link(offset).age_on_arrival(START + 0.3) < 0.1


@pytest.mark.parametrize("offset", OFFSETS)
@pytest.mark.parametrize("window", [0.001, 0.25])
def test_a_backlog_is_as_old_as_its_sending(offset, window):
    link = Link(offset, window)
    link.stream(START, 5)
    ages = [link.age_on_arrival(START + 5 + n / 10, 4 - n / 10) for n in range(10)]
    assert min(ages) > 2.7
    assert link.stream(START + 9, 0.1)[0] < 0.6


@pytest.mark.parametrize("offset", OFFSETS)
def test_a_link_that_stays_slow_is_never_taken_for_a_wrong_clock(offset):
    link = Link(offset)
    link.stream(START, 5)
    assert min(link.stream(START + 5, 600, lambda: 3.0)) > 2


def test_a_backlog_is_old_even_if_nothing_came_before_it():
    link = Link(0.0)
    assert min(link.age_on_arrival(START + 5 + n / 10, 4 - n / 10) for n in range(10)) > 3


@pytest.mark.parametrize("step", [-30, -2, 2, 30])
def test_a_clock_that_is_set_is_learnt_again(step):
    link = Link(0.0)
    link.stream(START, 60)
    link.offset += step
    assert max(link.stream(START + 60, 5)[15:]) < 0.2


@pytest.mark.parametrize("drift", [-0.0005, 0.0005])
def test_a_clock_that_drifts_is_followed(drift):
    link, ages = Link(0.0), []
    for second in range(0, 7200, 2):
        link.offset = drift * second
        ages.append(link.age_on_arrival(START + second))
    assert max(ages) < 0.2


@pytest.mark.parametrize("offset", [0.0, 120.0, -120.0])
def test_latched_history_is_never_younger_than_its_sending(offset):
    assert START - SenderClock().sent_at(START - 12 - offset, START) >= 12


def says(freshness, now):
    """Return the value that a guard would act on, or None."""
    reading = freshness.reading()
    if reading is None or now - reading.sent_at > freshness._max_age:
        return None
    disputed = any(now <= until and value != reading.sample for value, until in reading.rivals)
    return None if disputed else reading.sample


EVENTS = [
    *(("says", who, value) for who in "ab" for value in (True, False)),
    ("late", "a", False),
    ("leaves", "a", None),
    ("leaves", "b", None),
    ("waits", None, None),
]


@pytest.mark.parametrize("max_age", [1.0, math.inf])
@pytest.mark.parametrize("latched", [False, True])
def test_over_every_order_of_events_a_value_is_fresh_and_undisputed(max_age, latched):
    for events in itertools.product(EVENTS, repeat=5):
        freshness, now = Freshness(max_age, is_truth=True), 0.0
        lives, said, present = {"a": 0, "b": 0}, [], {}
        for what, who, value in events:
            now += 0.7 if what == "waits" else 0.01
            if what == "leaves":
                freshness.leave((who, lives[who]))
                lives[who] += 1
                present.pop(who, None)
            elif what != "waits":
                sent = now - 5 if what == "late" else now
                freshness.hear((who, lives[who]), Heard(value, sent, now, latched=latched))
                said.append((value, sent))
                present[who] = (value, now, sent)
            answer = says(freshness, now)
            voting = {v for v, heard, _ in present.values() if latched or now - heard <= max_age}
            if answer is not None:
                assert any(v == answer and now - sent <= max_age for v, sent in said), events
                assert voting <= {answer}, events
            if what == "says" and voting == {value} and len(said) <= 2 and not any(lives.values()):
                assert answer is value, events


def test_a_publisher_that_changes_its_mind_or_restarts_is_believed_at_once():
    freshness = Freshness(10.0, is_truth=True)
    for now, value in enumerate([True, False, True]):
        freshness.hear("old", Heard(value, now, now, latched=True))
        assert says(freshness, now) is value
    freshness.leave("old")
    freshness.hear("new", Heard(False, 4, 4, latched=True))
    assert says(freshness, 4) is False


@pytest.mark.parametrize(
    ("stamps", "renewed_by"),
    [
        ([1, 2, 3], 2),
        ([1, 1, 1], 0),
        ([0, 0, 0], 2),
        ([5, 4, 3], 0),
        ([5, 1, 2], 2),
        ([1, 2, 1, 2], 1),
    ],
)
def test_only_a_stamp_that_advances_renews_the_age(stamps, renewed_by):
    freshness = Freshness(1.0)
    for now, stamp in enumerate(stamps):
        freshness.hear("driver", Heard([now], now, now, header_stamp=stamp))
    reading = freshness.reading()
    assert (reading.sent_at, reading.frozen) == (renewed_by, renewed_by < len(stamps) - 1)
    assert reading.sample == [len(stamps) - 1]


@pytest.mark.parametrize(("appeared_at", "expected"), [(0, "live"), (50, "history")])
def test_history_replaces_a_live_value_only_if_its_publisher_is_newer(appeared_at, expected):
    freshness = Freshness(math.inf)
    freshness.hear("a", Heard("live", 10, 10))
    freshness.hear("b", Heard("history", -120, 51, latched=True, appeared_at=appeared_at))
    assert freshness.reading().sample == expected


@pytest.mark.parametrize(
    ("names", "is_doubted"),
    [(["/button"], True), (["unknown", "/button"], True), (["unknown", "/other"], False)],
)
def test_a_latched_sender_is_doubted_once_a_new_publisher_has_its_nodes_name(names, is_doubted):
    old = PublisherInfo(b"old", "std_msgs/msg/Bool", LATCHED, "/button")
    senders = Senders(START)
    senders.update([old], START)
    senders.add(old.id, START).latched = True
    for seconds, name in enumerate(names, 1):
        senders.update([old, old._replace(id=b"new", node=name)], START + seconds)
    assert senders.in_doubt == senders.wants_history == is_doubted
