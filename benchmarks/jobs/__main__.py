"""The CPU time of a short mission, with checkpoints and a recording.

If `BENCHMARK_AGAINST` names the folder of another checkout of bt_py, that is measured too.
"""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks import rig
from benchmarks.common import table
from benchmarks.missions import TYPE, Fleet

ROUNDS, GOALS_IN_A_ROUND = 5, 40


def job(goals: int) -> str:
    """Return a guarded job whose steps are tried twice and counted."""
    send = f'<RosAction action_name="job" type="{TYPE}" goal.order="{{order}}"/>'
    step = f'<RetryUntilSuccessful num_attempts="2">{send}</RetryUntilSuccessful>'
    room, count = '<ScriptCondition code="done &lt; 99"/>', '<Script code="done += 1"/>'
    steps = f"<Sequence>{room}{step}{count}</Sequence>"
    guard = '<ScriptCondition code="order &gt; 0"/>'
    return f"<ReactiveSequence>{guard}<Sequence>{steps * goals}</Sequence></ReactiveSequence>"


def milliseconds(fleet: Fleet, checkout: Path, goals: int, is_saved: bool) -> float:
    """Return the CPU time of the executor and its guardian for one mission."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        given = {"blackboard": {"done": 0}, "missions": {"work": {"type": TYPE, "tree": "Main"}}}
        if is_saved:
            given |= {"checkpoint_file": f"{folder}/run.json", "record_dir": f"{folder}/runs"}
        executor = rig.executor(job(goals), given, checkout=checkout)
        child = fleet.executor = stack.enter_context(executor)
        fleet.rest(3.0)  # until both sides have discovered each other
        fleet.mission()
        pids, rounds = rig.family_of(child.pid), []
        for _ in range(ROUNDS):
            before = rig.cpu_seconds(pids)
            for _ in range(missions := GOALS_IN_A_ROUND // goals):
                fleet.mission()
            rounds.append((rig.cpu_seconds(pids) - before) * 1e3 / missions)
        return median(rounds)


def main() -> None:
    fleet, names = Fleet(), [each.name for each in rig.CHECKOUTS]
    rows = [
        [goals, "yes" if is_saved else "no"]
        + [milliseconds(fleet, each, goals, is_saved) for each in rig.CHECKOUTS]
        for goals, is_saved in ((4, False), (4, True), (40, True))
    ]
    table("CPU for one mission, ms", ["Goals", "Checkpoints and a recording", *names], rows)


if __name__ == "__main__":
    main()
