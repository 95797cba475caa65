"""A mission over a restart, its clean-up, the kept keys, and an operator's corrections."""

import json
import random

import pytest

from bt_py import TreeError
from bt_py.ros import Outcome
from bt_py.transport.interface import LATCHED, RELIABLE
from support.memory_world import job
from support.restarts import Disk, Robot

TYPE = "pkg/action/Work"
WORK = f"""<Sequence>
  <Script code="at := 'away'"/>{job("{n}")}<Script code="done += 1"/>
  {job(2)}<Script code="done += 1; at := 'dock'"/>
</Sequence>"""
TIDY = f"""<Sequence>{job(9)}<Script code="at := 'dock'; why := clean_up_cause"/></Sequence>"""


def trees(work=WORK, tidy=TIDY):
    both = (
        f'<BehaviorTree ID="{k}">{v}</BehaviorTree>'
        for k, v in {"Work": work, "Tidy": tidy}.items()
    )
    return f'<root BTCPP_format="4">{"".join(both)}</root>'


class Cell(Robot):
    when_busy, clean_up = "queue", "Tidy"

    def serve(self, text=None, **more):
        options = {"type": TYPE, "tree": "Work", "when_busy": self.when_busy}
        options |= {"clean_up": self.clean_up} if self.clean_up else {}
        given = {f"missions.work.{name}": value for name, value in options.items()}
        given |= {"keep": ["at"], "blackboard.at": "dock", "blackboard.done": 0}
        return self.launch(text or trees(), given | more)

    def send(self, n=1):
        return self.send_goal(TYPE, "work", {"n": n})

    def end_of(self, goal):
        return self.until(lambda: goal.outcome)

    def restart(self, how, *goals, text=None):
        """The clients of `goals` ask again, under the IDs that they have."""
        if how == "kill":
            self.advance(0.1)
            self.kill()
        else:
            self.robot.shut_down()
            self.until(lambda: not self.robot.owes_answers())
        self.serve(text)
        for goal in goals:
            if goal.outcome is None:
                goal.on_acknowledgement(True)

    def finish(self, goal):
        while self.until(lambda: goal.outcome or self.job.running) and not goal.outcome:
            self.job.succeed()
        return goal.outcome

    def shown(self):
        self.advance(0.01)
        kind = self.node.message_type("std_msgs/msg/String")
        (message,) = self.node.subscribe(kind, "/bt_executor/mission", LATCHED, 1).take(9)[-1:]
        return json.loads(message[0].data)

    @property
    def live(self):
        return self.robot.parameters.live_keys


@pytest.fixture
def world(tmp_path, monkeypatch, caplog):
    world = Cell(tmp_path, Disk(monkeypatch), caplog)
    yield world
    world.disk.is_free.set()
    world.robot.shut_down()


either_end = pytest.mark.parametrize("how", ["kill", "signal"])


@either_end
def test_a_goal_and_its_queue_have_their_old_ids_and_one_answer(world, how):
    world.serve()
    first, second = world.send(1), world.send(5)
    world.reach(2)
    before = world.shown()
    world.restart(how, first, second)
    assert world.end_of(world.send()) is Outcome.REJECTED
    after = world.shown()
    assert (after["id"], after["queue"]) == (before["id"], before["queue"]) and after["queue"]
    assert (after["name"], after["goal"], after["state"]) == ("work", {"n": 1}, "PAUSED")
    assert first.outcome is second.outcome is None and not world.job.running
    assert world.command("resume").success
    assert world.finish(first) is world.finish(second) is Outcome.SUCCEEDED
    assert world.orders == [1, 2, 2, 5, 2] and first.feedback()[-1].done == first.result.done == 2
    assert (first.answers, second.answers) == (1, 1)
    assert (world.shown()["state"], world.shown()["result"]["done"]) == ("SUCCEEDED", 2)


@either_end
@pytest.mark.parametrize("command", ["start", "stop"])
def test_discarding_it_answers_aborted_with_what_was_done(world, how, command):
    world.serve()
    first, second = world.send(1), world.send(5)
    world.reach(2)
    world.restart(how, first, second)
    assert world.command(command).success
    assert world.end_of(first) is Outcome.ABORTED and first.result.done == 1
    assert "its clean-up was not run" in first.result.message
    assert world.finish(second) is (Outcome.SUCCEEDED if command == "start" else Outcome.ABORTED)
    world.restart(how)
    assert world.robot.reporter.status == "IDLE" and 9 not in world.orders


def test_the_diagnostics_warn_while_an_operator_must_decide(world):
    world.serve()
    goal = world.send()
    world.reach(2)
    world.restart("kill", goal)
    kind = world.node.message_type("diagnostic_msgs/msg/DiagnosticArray")
    world.node.subscribe(kind, "/diagnostics", RELIABLE, 1)
    world.advance(2)
    (status,) = world.graph.published["/diagnostics"][-1][1].status
    assert status.level == 1 and "goals are rejected" in status.message


def test_a_client_that_has_missed_its_answer_gets_it_after_a_restart(world):
    world.serve()
    goal = world.send()
    world.finish(goal)
    goal.outcome = None
    world.restart("kill", goal)
    assert world.end_of(goal) is Outcome.SUCCEEDED and goal.result.done == 2
    assert world.shown()["state"] == "SUCCEEDED" and world.robot.reporter.status == "IDLE"


@either_end
def test_a_cancel_after_a_restart_moves_nothing_until_the_operator_resumes(world, how):
    world.serve()
    goal = world.send()
    world.reach(2)
    world.restart(how, goal)
    goal.cancel()
    world.advance(10)
    assert goal.outcome is None and world.orders == [1, 2]
    world.restart(how, goal)
    assert world.command("resume").success
    assert world.finish(goal) is Outcome.CANCELED and world.orders == [1, 2, 9]


@pytest.mark.parametrize("cause", ["cancelled", "replaced", "failed"])
def test_a_clean_up_starts_after_the_missions_goals_and_knows_why(world, cause):
    world.when_busy = "replace"
    world.serve()
    goal = world.send()
    world.reach(2)
    world.job.ignore_cancels()
    {"cancelled": goal.cancel, "replaced": world.send, "failed": world.job.abort}[cause]()
    world.advance(1)
    assert world.orders == [1, 2] + [9] * (cause == "failed")
    world.job.obey_cancels()
    world.advance(1)
    assert world.job.running == [{"order": 9}] and goal.outcome is None
    assert world.shown()["state"] == "CLEANING_UP"
    world.job.succeed()
    assert world.end_of(goal) is (Outcome.CANCELED if cause == "cancelled" else Outcome.ABORTED)
    assert (goal.result.why, goal.result.done, goal.result.clean_up_failed) == (cause, 1, False)


@either_end
def test_a_failed_clean_up_holds_the_queue_until_an_operator_has_decided(world, how):
    world.serve()
    first, second = world.send(1), world.send(5)
    for _ in range(2):
        world.until(lambda: world.job.running)
        world.job.abort()
    assert world.end_of(first) is Outcome.ABORTED and first.result.clean_up_failed
    assert "its clean-up has failed" in first.result.message
    world.restart(how, second)
    world.advance(10)
    assert world.orders == [1, 9] and "clean-up" in world.shown()["waits_for_operator"]
    assert world.command("start").success
    assert world.finish(second) is Outcome.SUCCEEDED


@pytest.mark.parametrize("end", ["stop", "deactivate", "shut_down", "error"])
def test_these_ends_start_no_motion(world, end):
    robot = world.serve()
    world.send()
    world.reach(1)
    if end == "error":
        robot.tree.blackboard["done"] = None
        world.job.succeed()
    else:
        getattr(robot, end)()
    world.advance(10)
    assert world.orders == [1]


def test_a_clean_up_is_paused_like_any_tree(world):
    world.serve()
    goal = world.send()
    world.reach(1)
    goal.cancel()
    world.until(lambda: world.job.running == [{"order": 9}])
    assert world.command("pause").success
    world.advance(5)
    assert not world.job.running and world.command("resume").success
    assert world.finish(goal) is Outcome.CANCELED and world.orders == [1, 9, 9]


def test_a_bad_clean_up_is_refused_at_load(world):
    with pytest.raises(TreeError, match="unknown port 'mses'"):
        world.serve(trees(tidy='<Sleep mses="1"/>'))


@either_end
def test_a_kept_key_outlasts_a_stop_and_a_restart_and_others_do_not(world, how):
    world.serve()
    world.send()
    world.reach(2)
    world.command("stop")
    world.restart(how)
    assert (world.live.read("at"), world.live.read("done")) == ("away", None)


def test_a_kept_key_that_the_tree_only_reads_is_no_mistake(world):
    world.serve(trees(job("{held}")), keep=["held"])
    assert "nothing writes" not in world.log


def test_an_operator_corrects_a_key_for_this_job_only_and_that_is_saved(world):
    world.serve()
    goal = world.send()
    world.reach(2)
    world.live.write("done", 10)
    world.restart("kill", goal)
    assert json.loads(world.live.read("")) == {"at": "away", "done": 10, "n": 1}
    world.command("resume")
    world.finish(goal)
    world.finish(later := world.send())
    assert (goal.result.done, later.result.done) == (11, 2)


def test_an_operators_mistakes_are_refused(world):
    robot = world.serve()
    with pytest.raises(TreeError, match="no run is under way"):
        world.live.write("done", 1)
    with pytest.raises(TreeError, match=r"set live\.at"):
        robot.parameters.check("blackboard.at", "rack", True)
    first = robot.settings.blackboard["at"]
    robot.parameters.check("blackboard.at", first, True)  # as `ros2 param load` does
    world.live.write("at", "rack")
    with pytest.raises(TreeError, match=r"set live\.at"):
        robot.parameters.check("blackboard.at", first, True)
    world.restart("kill")
    assert world.live.read("at") == "rack"
    world.send()
    world.reach(1)
    with pytest.raises(TreeError, match="did you mean 'done'"):
        world.live.write("dome", 1)
    with pytest.raises(TreeError, match=r"live\.done.*done \+= 1"):
        world.live.write("done", [1])
    assert world.live.read("done") == 0


@either_end
def test_an_edit_that_loses_the_position_keeps_the_goal_and_the_file(world, how):
    world.serve()
    goal = world.send()
    world.reach(2)
    world.restart(how, goal, text=trees(job(4)))
    assert not world.command("resume").success and world.live.read("at") == "away"
    world.restart(how, goal)
    assert world.command("resume").success
    assert world.finish(goal) is Outcome.SUCCEEDED and world.orders == [1, 2, 2]


@pytest.mark.parametrize("seed", range(40))
def test_whatever_happens_an_answer_is_final_and_true(world, seed):
    dice, goals, answers, done = random.Random(seed), [], {}, []
    world.when_busy = dice.choice(["queue", "replace"])
    text = trees(WORK.replace('goal.order="2"', 'goal.order="{n}"'))
    world.serve(text)
    steps = ["send", "succeed"] * 4 + ["abort", "cancel", "kill", "signal", "command", "command"]
    for step in [*dice.choices(steps, k=60), "end"]:
        seen = len(world.orders)
        if step == "send":
            goals.append(world.send(100 + len(goals)))
        elif step in ("succeed", "abort") and world.job.running:
            done += [world.job.running[-1].order] if step == "succeed" else []
            getattr(world.job, step)()
        elif step == "cancel" and goals:
            dice.choice(goals[-3:]).cancel()
        elif step in ("kill", "signal"):
            world.advance(0.01)
            world.restart(step, *goals, text=text)
        elif step == "command":
            world.command(dice.choice(["resume", "resume", "resume", "pause", "start", "stop"]))
        elif step == "end":
            world.command("stop")
        world.advance(dice.choice([0.002, 0.2]) if step != "end" else 1)
        assert answers.keys().isdisjoint(world.orders[seen:]) and len(world.job.running) <= 1
        for n, goal in enumerate(goals, 100):
            assert goal.outcome is None or answers.setdefault(n, goal.outcome) is goal.outcome
    for n, goal in enumerate(goals, 100):
        assert goal.outcome not in (None, Outcome.LOST) and done.count(n) <= 2
        assert goal.outcome is not Outcome.SUCCEEDED or done.count(n) == 2
        assert done.count(n) == (vars(goal.result).get("done", 0) if goal.result else 0)
