"""Restarts, kept keys, further goals and clean-ups in the kit."""

import threading

import pytest

from bt_py import StatefulAction, TreeError
from bt_py.ros import Outcome
from bt_py.testing import FAILURE, RUNNING, SUCCESS, UsageError, load
from support.memory_world import job
from support.scripted import document

STEPS = f"<Sequence>{job(1, 'a')}{job(2, 'b')}{job(3, 'c')}</Sequence>"
PARAMS = """
bt_executor:
  ros__parameters:
    tree_folders: ["FOLDER"]
    keep: [arm]
    blackboard: {arm: in, done: 0}
    missions:
      work: {type: absent/action/Work, tree: Work, clean_up: Stow, when_busy: queue}
    topics:
      stop: {topic: stop, type: std_msgs/msg/Bool, field: data, max_age: 1.0}
      orders: {topic: orders, type: std_msgs/msg/Int32, field: data, events: true}
"""
TREES = f"""<root BTCPP_format="4">
  <BehaviorTree ID="Work">
    <ReactiveSequence>
      <ScriptCondition code="!stop"/>
      <Repeat num_cycles="{{count}}">
        <Sequence>
          <Script code="arm := 'out'"/>{job("{done}", "reach")}<Script code="done += 1"/>
          {job(0, "retract")}<Script code="arm := 'in'"/>
        </Sequence>
      </Repeat>
    </ReactiveSequence>
  </BehaviorTree>
  <BehaviorTree ID="Stow">
    <Sequence>{job("{done}", "stow")}<Script code="arm := 'in'; why := clean_up_cause"/></Sequence>
  </BehaviorTree>
</root>"""


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "work.xml").write_text(TREES)
    (tmp_path / "robot.yaml").write_text(PARAMS.replace("FOLDER", str(tmp_path)))
    tree = load(params=tmp_path / "robot.yaml", mission="work", goal={"count": 2})
    tree.feed("stop", False)
    return tree


@pytest.mark.parametrize("crash", [True, False])
def test_a_tree_comes_up_paused_and_goes_on_with_its_scripts(crash):
    tree = load(document(STEPS))
    tree.script("a", SUCCESS)
    tree.script("c", SUCCESS)
    tree.run(1)
    tree.blackboard["note"] = 7
    tree.restart(crash=crash)
    assert not tree.running("b") and tree.halted("b") == (not crash)
    with pytest.raises(UsageError, match="paused"):
        tree.tick()
    tree.resume()
    tree.script("b", SUCCESS)
    assert tree.run() is SUCCESS and tree.blackboard["note"] == 7
    assert tree.start_order("a", "b", "c") == ["a", "b", "b", "c"]


@pytest.mark.parametrize("crash", [True, False])
@pytest.mark.parametrize("succeeds", [True, False])
def test_a_played_server_is_asked_what_became_of_its_goal(succeeds, crash):
    tree = load(document(STEPS))
    a = tree.server("a").ignore_cancels()
    tree.run(0.2)
    tree.restart(crash=crash)
    a.succeed() if succeeds else a.obey_cancels()
    tree.resume()
    tree.run(1)
    assert len(a.goals) == (1 if succeeds else 2) and tree.running("b") is succeeds


@pytest.mark.parametrize(("crash", "halts"), [(True, 0), (False, 1)])
def test_only_an_orderly_end_runs_the_halt_hooks(crash, halts):
    halted = []

    class Pump(StatefulAction):
        def on_start(self):
            return RUNNING

        on_running = on_start

        def on_halted(self):
            halted.append(self)

    tree = load(document("<Pump/>"), plugins=Pump)
    tree.tick()
    tree.restart(crash=crash)
    assert len(halted) == halts


def test_only_the_kept_keys_outlast_a_run():
    counts = document('<Script code="runs += 1; other += 1"/>')
    tree = load(counts, blackboard={"runs": 0, "other": 0}, keep="runs")
    for again in (tree.start, tree.restart, lambda: tree.restart(crash=False)):
        assert tree.run() is SUCCESS
        again()
    assert dict(tree.blackboard) == {"runs": 3, "other": 0}


def test_a_refused_checkpoint_raises_and_waits_for_a_decision():
    tree = load(document(STEPS))
    tree.blackboard["door"] = threading.Lock()
    tree.tick()
    with pytest.raises(TreeError, match="the key 'door': a lock cannot be stored"):
        tree.restart()
    with pytest.raises(UsageError, match="start"):
        tree.tick()
    tree.start()
    assert tree.tick() is RUNNING


def test_a_cancel_is_answered_after_the_clean_up_which_waits_for_the_goals(tree):
    reach = tree.server("reach").ignore_cancels()
    tree.script("stow", SUCCESS)
    tree.run(1)
    tree.halt()
    assert tree.run(5) is RUNNING and not tree.started("stow")
    reach.obey_cancels()
    assert tree.mission.outcome is None and tree.run() is SUCCESS
    assert tree.mission.outcome is Outcome.CANCELED
    assert (tree.mission.result.why, tree.mission.result.arm) == ("cancelled", "in")
    with pytest.raises(UsageError, match="send"):
        tree.tick()


def test_run_gives_the_missions_failure_after_its_clean_up(tree):
    tree.script("reach", SUCCESS, FAILURE, reason="dropped it")
    tree.script("retract", SUCCESS)
    tree.script("stow", SUCCESS)
    assert tree.run() is FAILURE and tree.failure.reason == "dropped it"
    assert tree.sent("stow") == [{"goal.order": 1}]
    assert tree.mission.outcome is Outcome.ABORTED and tree.mission.result.why == "failed"


def test_a_failed_clean_up_holds_the_queue_also_over_a_restart(tree):
    first, second = tree.mission, tree.send("work", {"count": 1})
    tree.script("RosAction", FAILURE)
    tree.run()
    assert first.result.clean_up_failed is True and second.outcome is None
    tree.restart()
    assert tree.blackboard["arm"] == "out" and tree.send("work").outcome is Outcome.REJECTED
    with pytest.raises(UsageError, match="clean-up of work has failed"):
        tree.tick()
    tree.script("RosAction", SUCCESS)
    tree.start()
    assert tree.run() is SUCCESS and second.outcome is Outcome.SUCCEEDED


def test_stop_starts_no_clean_up_and_the_next_mission_knows_where_the_arm_is(tree):
    tree.run(1)
    tree.stop()
    assert tree.mission.outcome is Outcome.ABORTED and not tree.started("stow")
    tree.send("work", {"count": 0})
    assert tree.run() is SUCCESS and tree.mission.result.arm == "out"


@pytest.mark.parametrize("crash", [True, False])
@pytest.mark.parametrize("cancel_at", [None, 3])
@pytest.mark.parametrize("restart_at", range(9))
def test_a_restart_at_any_tick_changes_no_answer(tree, restart_at, cancel_at, crash):
    servers = [tree.server(name) for name in ("reach", "retract", "stow")]
    first, second, done = tree.mission, tree.send("work", {"count": 1}), []
    for tick in range(40):
        if tick == cancel_at:
            first.cancel()
        if tick == restart_at and second.outcome is None:
            tree.restart(crash=crash)
            tree.resume()
        if second.outcome is None:
            tree.tick()
            tree.advance(0.05)
        for server in [each for each in servers if each.running]:
            done.append(server.name)
            server.succeed()
    assert first.outcome is (Outcome.CANCELED if cancel_at else Outcome.SUCCEEDED)
    assert second.outcome is Outcome.SUCCEEDED and tree.blackboard["arm"] == "in"
    assert done.count("/stow") == bool(cancel_at)
    assert cancel_at or (first.result.done, done.count("/reach")) == (2, 3)


def test_a_silent_feed_has_no_data_after_a_restart(tree):
    tree.run(1)
    tree.silence("stop")
    tree.restart()
    tree.resume()
    tree.script("stow", SUCCESS)
    assert tree.run(0.5) is FAILURE and tree.failure.no_data
