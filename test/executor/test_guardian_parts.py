"""The guardian's list of goals, and how it follows a goal that is not its own."""

import json
import os
import queue
import random
from collections import deque

import pytest

from bt_py import ManualClock
from bt_py.executor.guardian.goal_list import GoalList, ListedGoal, ListFile, ListFolder
from bt_py.executor.guardian.goal_list_writer import GoalListWriter
from bt_py.executor.guardian.goal_table import SharedGoalTable
from bt_py.executor.guardian.orphans import Orphans
from bt_py.executor.guardian.stops import Stops
from bt_py.transport.goal_protocol import GIVE_UP, CancelReply, Outcome
from bt_py.transport.interface import RELIABLE, Stop
from bt_py.transport.memory.transport import MemoryTransport

MARK = b"1234567"
SERVICE = "/dock/_action/cancel_goal"
GOAL = ListedGoal(b"abcdefghi" + MARK, SERVICE, "Mission/Dock ü", acknowledged=False)
LIST = GoalList(MARK, [SERVICE], [GOAL])


def test_the_table_follows_every_change_and_its_size_follows_the_live_goals():
    rng, table, goals = random.Random(1), SharedGoalTable.create(MARK), {}
    reader = SharedGoalTable(table.descriptor)
    assert reader.read() == GoalList(MARK, [], [])
    table.add_service(SERVICE)
    for step in range(6000):
        goal = GOAL._replace(id=bytes([rng.randrange(1, 20)] * 16), acknowledged=rng.random() < 0.5)
        if rng.random() < 0.5:
            table.put_goal(goal)
            goals[goal.id] = goal
        else:
            table.remove_goal(goal.id)
            goals.pop(goal.id, None)
        if step % 7 == 0:
            assert reader.read() == LIST._replace(goals=[*goals.values()])
    assert os.fstat(table.descriptor).st_size < 30_000


def test_a_change_writes_as_little_beside_a_thousand_goals_as_beside_none(monkeypatch):
    table, written, write = SharedGoalTable.create(MARK), [], os.pwrite
    monkeypatch.setattr(os, "pwrite", lambda *given: written.append(given[1]) or write(*given))
    for number in range(1, 1001):
        table.put_goal(GOAL._replace(id=number.to_bytes(16, "big")))
    for _ in range(5000):
        table.put_goal(GOAL)
        table.remove_goal(GOAL.id)
    assert sum(map(len, written)) < 2 * len(written) * len(written[0])
    assert len(table.read().goals) == 1000


def test_the_file_follows_every_change_and_writes_little_more_than_the_changes(tmp_path):
    written = queue.SimpleQueue()

    class Watched(ListFile):
        def write(self, goals):
            super().write(goals)
            written.put(len(goals.encode()))

        def append(self, changes):
            super().append(changes)
            written.put(len(json.dumps(changes)))

    table, file = SharedGoalTable.create(MARK), Watched(tmp_path / "list.json")
    for number in range(100):
        table.add_service(f"/action{number}/_action/cancel_goal")
    writer = GoalListWriter(table, file, log=None)
    whole, sizes = written.get(timeout=30), []
    for step in range(250):
        table.remove_goal(GOAL.id) if step % 2 else table.put_goal(GOAL)
        if step == 240:
            file.path.unlink()
        writer.save_soon(urgent=True)
        sizes.append(written.get(timeout=30))
        assert file.read() == table.read()
    assert sum(size >= whole for size in sizes) == 2  # once when full, and once when deleted
    writer.discard()
    assert not list(tmp_path.iterdir())


def test_a_line_that_a_power_cut_has_torn_loses_only_its_own_changes():
    line = json.dumps([["goals", GOAL.id.hex(), None]]).encode()
    for size in range(len(line)):
        for rest in (b"", b"\0" * 9):
            assert GoalList.decode(LIST.encode() + b"\n" + line[:size] + rest) == LIST
    assert GoalList.decode(LIST.encode() + b"\n" + line).goals == []


def test_a_damaged_list_raises_only_value_error():
    rng, data = random.Random(1), LIST.encode()
    for size in range(len(data)):
        with pytest.raises(ValueError, match="damaged"):
            GoalList.decode(data[:size])
    refused = 0
    for _ in range(2000):
        changed = bytearray(data)
        changed[rng.randrange(len(data))] = rng.randrange(256)
        try:
            assert len(GoalList.decode(bytes(changed)).goals[0].id) == 16
        except ValueError:
            refused += 1
    assert refused > 1000


def test_another_version_and_an_id_that_means_every_goal_are_refused():
    with pytest.raises(ValueError, match="version 2"):
        GoalList.decode(json.dumps({"version": 2}).encode())
    with pytest.raises(ValueError, match="ID"):
        GoalList.decode(LIST._replace(goals=[GOAL._replace(id=bytes(16))]).encode())


def test_each_namespace_and_domain_has_lists_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    file = ListFolder(1, "/a").file_for(MARK)
    file.claim()
    file.write(LIST)
    assert [each.read() for each in ListFolder(1, "/a").files()] == [LIST]
    assert ListFolder(11, "/a").files() == ListFolder(1, "/a/b").files() == []


class Line:
    """A server with one goal, which arrives late, behind a link that loses cancels."""

    def __init__(self, rng):
        self.rng, self.state = rng, "on its way"
        self.replies, self.latest = [], deque(maxlen=1)

    def enter(self, state):
        self.state = state
        self.latest.append((GOAL.id, Outcome.CANCELED if state == "ended" else None))

    def ready(self):
        return True

    def request_cancel(self, goal_id):
        if self.rng.random() < 0.3:
            return
        reply = CancelReply.UNKNOWN if self.state == "on its way" else CancelReply.TOO_LATE
        if self.state == "running":
            reply = self.rng.choice([CancelReply.AGREED, CancelReply.REFUSED])
        if reply is CancelReply.AGREED:
            self.enter("cancelling")
        self.replies.append((goal_id, reply))

    def take_replies(self):
        replies, self.replies = self.replies, []
        return replies

    def take_statuses(self):
        return [self.latest.pop()] if self.latest else []


class Log:
    def warning(self, text):
        assert "goal 61626364 of Mission/Dock ü on /dock" in text


def adopted(line):
    clock = ManualClock()
    orphans = Orphans(lambda _: line, clock, Log())
    orphans.adopt(GOAL, "it has ended")
    return orphans, clock


def test_an_orphan_is_followed_to_its_end_and_no_further():
    for seed in range(200):
        rng = random.Random(seed)
        orphans, clock = adopted(line := Line(rng))
        arrival = rng.uniform(0, GIVE_UP / 2)
        while line.state != "ended":
            assert orphans.live() and clock.now() < 120, seed
            clock.advance(0.1)
            if line.state == "on its way" and clock.now() >= arrival:
                line.enter("running")
            elif line.state == "cancelling" and rng.random() < 0.1:
                line.enter("ended")
            orphans.poll()
        assert not orphans.live(), seed


def test_a_goal_that_never_arrives_is_given_up():
    orphans, clock = adopted(Line(random.Random(1)))
    while orphans.live() and clock.now() < 2 * GIVE_UP:
        clock.advance(0.1)
        orphans.poll()
    assert GIVE_UP <= clock.now() < 2 * GIVE_UP


def test_without_the_status_topic_a_goal_is_cancelled_until_its_server_agrees():
    class Forbidden(Line):
        def take_statuses(self):
            raise ValueError("cannot subscribe to goal 61626364 of Mission/Dock ü on /dock")

    for seed in range(20):
        line = Forbidden(random.Random(seed))
        line.enter("running")
        orphans, clock = adopted(line)
        while orphans.live():
            assert clock.now() < 120, seed
            clock.advance(0.1)
            orphans.poll()
        assert line.state == "cancelling" and clock.now() >= GIVE_UP


STOP = Stop("/cmd_vel", "geometry_msgs/msg/Twist", RELIABLE, {"linear": {"x": 0}}, "Creep")


def test_stops_are_listed_and_a_released_list_without_them_opens():
    table = SharedGoalTable.create(MARK)
    table.set_stop(GOAL.id, STOP)
    assert GoalList.decode(table.read().encode()).stops == {GOAL.id: STOP}
    table.set_stop(GOAL.id, None)
    assert not table.read().stops
    released = {"version": 1, "mark": MARK.hex(), "services": [], "goals": [], "complete": True}
    assert GoalList.decode(json.dumps(released).encode()) == GoalList(MARK, [], [], True)


@pytest.mark.parametrize(("case", "seconds"), [("heard", 2), ("unheard", 5), ("recovered", 0)])
def test_a_stop_is_repeated_until_it_can_have_been_heard(case, seconds):
    node = MemoryTransport()
    if case != "unheard":
        node.subscribe(node.message_type(STOP.type), STOP.topic, RELIABLE, 1)
    stops = Stops(node.message_type, node.publisher, node.steady, node.log)
    began = node.steady.now()
    stops.adopt(GOAL.id, STOP, "it is stuck")
    stops.keep_only([] if case == "recovered" else [GOAL.id])
    while stops.pending:
        node.steady.advance(0.05)
        stops.poll()
    assert node.steady.now() - began == pytest.approx(seconds, abs=0.2)
    assert node.graph.published["/cmd_vel"][-1][1] == STOP.fields
