"""A goal or a call that succeeds although its mission has ended is counted."""

import pytest

from bt_py.ros import AsyncAction, Outcome
from bt_py.testing import load
from support.memory_world import job

PARAMS = """
bt_executor:
  ros__parameters:
    tree_folders: ["FOLDER"]
    keep: [at]
    blackboard: {at: away, done: 0}
    missions:
      work: {type: absent/action/Work, tree: Work, when_busy: replace, OPTION}
    topics:
      stop: {topic: stop, type: std_msgs/msg/Bool, field: data, max_age: 1.0}
"""
DOCK = job(1, "dock", """result.bay="{bay}" _onSuccess="at := 'dock'; done += 1" """)
PLAIN, COUNT = job(1, "dock"), '<Script code="done += 1"/>'


@pytest.fixture
def start(tmp_path):
    def start(work, clean_up=False):
        (tmp_path / "work.xml").write_text(f"""<root BTCPP_format="4">
          <BehaviorTree ID="Work">
            <ReactiveSequence><ScriptCondition code="!stop"/>{work}</ReactiveSequence>
          </BehaviorTree>
          <BehaviorTree ID="Tidy"><Script code="seen := at"/></BehaviorTree>
        </root>""")
        option = "clean_up: Tidy" if clean_up else "queue_size: 1"
        text = PARAMS.replace("FOLDER", str(tmp_path)).replace("OPTION", option)
        (tmp_path / "robot.yaml").write_text(text)
        tree = load(params=tmp_path / "robot.yaml", plugins=Dock, mission="work", goal={})
        tree.feed("stop", False)
        return tree

    return start


def fail(tree):
    tree.feed("stop", True)
    tree.tick()


def pause_and_cancel(tree):
    tree.pause()
    tree.halt()
    tree.resume()  # or its clean-up would begin paused


def until_answered(tree, mission):
    for _ in range(5):
        if mission.outcome is None:
            tree.tick()
    assert mission.outcome in (Outcome.CANCELED, Outcome.ABORTED)
    return mission.result


ENDS = {
    "cancel": lambda tree: tree.halt(),
    "replace": lambda tree: tree.send("work", {}),
    "fail": fail,
    "pause": pause_and_cancel,
    "stop": lambda tree: tree.stop(),
}


@pytest.mark.parametrize("clean_up", [False, True])
@pytest.mark.parametrize("work", [DOCK, f"<Resumable>{DOCK}</Resumable>"])
@pytest.mark.parametrize("end", ENDS)
def test_a_goal_counts_before_the_clean_up_and_the_answer(start, end, work, clean_up):
    tree = start(work, clean_up)
    dock, mission = tree.server("dock").ignore_cancels(), tree.mission
    tree.run(0.2)
    ENDS[end](tree)
    tree.advance(0.5)
    assert mission.outcome is None
    dock.succeed(bay=4)
    tree.advance(0.1)
    if not clean_up or end == "stop":
        tree.stop()
    result = until_answered(tree, mission)
    assert (result.done, result.bay, result.at) == (1, 4, "dock")
    assert not clean_up or end == "stop" or result.seen == "dock"
    tree.restart()
    assert tree.blackboard["at"] == "dock"


@pytest.mark.parametrize(
    "end",
    [lambda it: it.cancel(), lambda it: it.abort(), lambda it: it.succeed(success=False, bay=4)],
)
def test_any_other_end_is_not_counted(start, end):
    tree = start(DOCK, clean_up=True)
    dock = tree.server("dock").ignore_cancels()
    tree.run(0.2)
    tree.halt()
    end(dock)
    result = until_answered(tree, tree.mission)
    assert (result.done, result.seen) == (0, "away") and len(dock.goals) == 1


@pytest.mark.parametrize(
    ("work", "done"),
    [
        (f"<Sequence>{PLAIN}{COUNT}{COUNT}{job(2, 'next')}{COUNT}</Sequence>", 2),
        (f'<Sequence>{PLAIN}<ScriptCondition code="done > 0"/>{COUNT}</Sequence>', 0),
        (f'<Sequence>{PLAIN}<Sleep msec="1"/>{COUNT}</Sequence>', 0),
        (f'<Sequence><Timeout msec="900" _post="done += 5">{PLAIN}</Timeout>{COUNT}</Sequence>', 6),
        (f'<Fallback _onSuccess="done += 5">{PLAIN}{COUNT}</Fallback>', 5),
        (f'<Sequence><Repeat num_cycles="2">{PLAIN}</Repeat>{COUNT}</Sequence>', 0),
        (f"<Sequence><Inverter>{PLAIN}</Inverter>{COUNT}</Sequence>", 0),
        (f'<Sequence><Parallel>{PLAIN}<Sleep msec="900"/></Parallel>{COUNT}</Sequence>', 0),
    ],
)
def test_what_follows_at_once_counts_too_and_nothing_is_started(start, work, done):
    tree = start(work, clean_up=True)
    dock = tree.server("dock").ignore_cancels()
    tree.run(0.2)
    tree.halt()
    dock.succeed()
    assert until_answered(tree, tree.mission).done == done and len(dock.goals) == 1
    assert "next" not in work or not tree.started("next")


@pytest.mark.parametrize("replies", [True, False])
def test_a_call_is_waited_for_until_its_timeout(start, replies):
    call = '<RosService service_name="grip" type="pkg/srv/Grip" timeout="3" _post="done += 1"/>'
    tree = start(call, clean_up=True)
    grip = tree.service("grip")
    tree.run(0.2)
    tree.halt()
    tree.run(2.5)
    assert tree.mission.outcome is None
    grip.reply(success=True) if replies else tree.advance(1)
    assert until_answered(tree, tree.mission).done == replies and len(grip.requests) == 1


class Dock(AsyncAction):
    went_on = False

    async def run(self):
        await self.call_action("pkg/action/Job", "dock")
        Dock.went_on = True


def test_a_coroutine_does_not_go_on_after_the_end_and_a_kept_key_claims_nothing(start):
    dock = """<Dock _onSuccess="at := 'dock'"/>"""
    tree = start(f"""<Sequence><Script code="at := 'unknown'"/>{dock}</Sequence>""", True)
    server = tree.server("dock").ignore_cancels()
    tree.run(0.2)
    tree.halt()
    server.succeed()
    assert until_answered(tree, tree.mission).seen == "unknown" and not Dock.went_on


def test_a_clean_up_and_the_next_mission_have_the_keys_that_a_silence_has_held_up(start):
    tree = start(DOCK, clean_up=True)
    tree.server("dock")
    tree.run(0.2)
    tree.silence("stop")
    tree.advance(2)
    assert until_answered(tree, tree.mission).seen == "away"
    tree.send("work", {})
    assert tree.blackboard["at"] == "away"


def test_a_goal_from_before_a_crash_counts_when_the_mission_is_discarded(start):
    tree = start(DOCK)
    dock = tree.server("dock").ignore_cancels()
    tree.run(0.2)
    tree.restart()
    dock.succeed(bay=4)
    tree.start()
    assert until_answered(tree, tree.mission).done == 1 and tree.blackboard["at"] == "dock"


def test_a_goal_that_the_tree_has_gone_on_without_is_not_counted_later(start):
    wait = """<Sequence><Script code="at := 'lost'"/><Sleep msec="9000"/></Sequence>"""
    tree = start(f'<Fallback><Timeout msec="100">{DOCK}</Timeout>{wait}</Fallback>')
    dock = tree.server("dock").ignore_cancels()
    tree.run(0.3)
    dock.succeed(bay=4)
    tree.run(1)
    tree.halt()
    assert until_answered(tree, tree.mission).at == "lost"


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(("leaves", "at"), [(True, "charger"), (False, "dock")])
def test_a_key_that_another_branch_has_written_since_is_newer(start, leaves, at, restarts):
    drive = job(2, "charge", """_skipIf="!leaves" _onSuccess="at := 'charger'; done += 10" """)
    charge = f'<Sequence>{drive}<Sleep msec="9000"/></Sequence>'
    guard = f'<Fallback><ScriptCondition code="!low"/>{charge}</Fallback>'
    work = f"<ReactiveSequence>{guard}<Resumable>{DOCK}</Resumable></ReactiveSequence>"
    first = f'<Script code="low := false; leaves := {str(leaves).lower()}; bay := 0"/>'
    tree = start(f"<Sequence>{first}{work}</Sequence>", clean_up=True)
    dock, charger = tree.server("dock").ignore_cancels(), tree.server("charge")
    tree.run(0.2)
    tree.blackboard["low"] = True
    tree.run(0.2)
    if restarts and not leaves:
        tree.restart()
        tree.resume()
    dock.succeed(bay=4)
    tree.run(0.2)
    if leaves:
        charger.succeed()
        tree.run(0.2)
    if restarts and leaves:
        tree.restart()
        tree.resume()
    tree.halt()
    result = until_answered(tree, tree.mission)
    assert (result.seen, result.bay, result.done) == (at, 4, 11 if leaves else 1)
