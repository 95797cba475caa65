"""When Nav2's conditions hold, and when its decorators run their child."""

import pytest

from bt_py import TreeError
from bt_py.monitor.status_changes import StatusChanges
from support.nav2_plain import Plain, path, pose

INTERRUPTS = "<ReactiveFallback>{}<Forever/></ReactiveFallback>"
PACED = "<PipelineSequence>{}<Forever/></PipelineSequence>"


@pytest.mark.parametrize(
    "condition", ["<GoalUpdated/>", "<Sequence><GoalUpdated/><AlwaysSuccess/></Sequence>"]
)
def test_goal_updated_interrupts_what_runs_beside_it(condition):
    plain = Plain(INTERRUPTS.format(condition), goal=pose(1))
    assert plain.tick() + plain.tick(goal=pose(1)) + plain.tick(goal=pose(2)) == "RRS"
    assert plain.tick(goal=pose(3)) == "R"  # it came before this recovery began
    assert plain.tick(goals=[pose(1)]) == "S"


def test_global_updated_goal_holds_first_and_for_each_change():
    plain = Plain('<GlobalUpdatedGoal goal="{mine}"/>', mine=pose(1))
    assert plain.tick() + plain.tick() + plain.tick(mine=pose(1, stamp=5)) + plain.tick() == "SFSF"
    plain.tree.halt()
    assert plain.tick() == "S"  # so a new navigation never follows the last one's path


def test_time_expired_counts_from_the_entry_of_its_control():
    plain = Plain(INTERRUPTS.format('<TimeExpired seconds="2"/>'))
    assert "".join(plain.tick(seconds) for seconds in (9, 1.9, 0.1, 9, 2)) == "RRSRS"


def test_distance_traveled_counts_likewise_and_needs_tf():
    plain = Plain(INTERRUPTS.format('<DistanceTraveled distance="1"/>'))
    assert "".join(plain.tick(x=x) for x in (5, 5.9, 6, 9, 8)) == "RRSRS"
    plain = Plain("<Inverter><DistanceTraveled/></Inverter>")
    assert plain.tick() == "F" and plain.tree.failure.no_data


def test_a_new_path_restarts_the_expiring_timer():
    plain = Plain('<PathExpiringTimer seconds="2" path="{path}"/>', path=path(1))
    assert plain.tick(9) + plain.tick(2, path=path(1)) + plain.tick(1) == "FSF"
    assert plain.tick(1, path=path(2)) + plain.tick(1) + plain.tick(1) == "FFS"


def test_goal_reached_and_poses_near_include_their_limit_and_need_their_poses():
    plain = Plain('<GoalReached goal="{goal}"/>')
    assert plain.tick(x=0) + plain.tick(goal=pose(0.25)) + plain.tick(x=-0.01) == "FSF"
    plain = Plain('<ArePosesNear ref_pose="{a}" target_pose="{b}"/>')
    assert plain.tick() + plain.tick(a=pose(0), b=pose(0, 0.5)) + plain.tick(a=pose(1)) == "FSF"


def test_initial_pose_received_reads_the_navigators_flag():
    plain = Plain("<InitialPoseReceived/>")
    assert plain.tick() + plain.tick(initial_pose_received=True) == "FS"


@pytest.mark.parametrize(
    ("node", "codes"),
    [
        ("WouldAControllerRecoveryHelp", [100, 104, 105, 106]),
        ("WouldAPlannerRecoveryHelp", [200, 207, 208, 300, 307, 308]),
        ("WouldASmootherRecoveryHelp", [500, 502, 503, 504]),
        ('AreErrorCodesPresent error_codes_to_check="7;9"', [7, 9]),
    ],
)
def test_which_error_codes_count(node, codes):
    plain = Plain(f'<{node} error_code="{{code}}"/>')
    assert plain.tick() == "F"
    assert [code for code in range(600) if plain.tick(code=code) == "S"] == codes


def test_distance_controller_runs_its_child_each_metre():
    plain = Plain(PACED.format("<DistanceController><Work/></DistanceController>"))
    assert [plain.runs(x=x) for x in (0, 0.9, 1.2, 2.1, 2.2)] == [True, False, True, False, True]
    plain.x = None
    assert plain.tick() == "F" and plain.tree.failure.no_data


@pytest.mark.parametrize("controller", ["GoalUpdatedController", "SpeedController"])
def test_a_goal_that_comes_while_the_child_is_busy_is_not_lost(controller):
    plain = Plain(PACED.format(f"<{controller}><Work/></{controller}>"), goal=pose(1))
    assert [plain.runs(), plain.runs()] == [True, False]
    plain.busy = True
    assert [plain.runs(goal=pose(2)), plain.runs(goal=pose(3))] == [True, False]
    plain.busy = False
    assert [plain.runs() for _ in range(3)] == [False, True, False]


@pytest.mark.parametrize(("speed", "period"), [(0, 10), (0.25, 1 / 0.55), (9, 1), (None, 1)])
def test_speed_controller_sets_its_period_by_the_speed(speed, period):
    plain = Plain(PACED.format("<SpeedController><Work/></SpeedController>"))
    plain.velocity = speed
    waits = (0, 0.99, 0.01, period - 0.01, 0.011)
    assert [plain.runs(each) for each in waits] == [True, False, True, False, True]


def test_speed_controller_refuses_a_rate_of_zero_at_load():
    with pytest.raises(TreeError, match="above 0"):
        Plain('<SpeedController min_rate="0"><Work/></SpeedController>')


@pytest.mark.parametrize(("stamp", "x"), [(0, 1), (5, 1), (6, 2)])
def test_goal_updater_takes_only_a_newer_pose(stamp, x):
    plain = Plain('<GoalUpdater input_goal="{goal}" output_goal="{out}"><Work/></GoalUpdater>')
    plain.message = pose(2, stamp=stamp)
    assert plain.runs(goal=pose(1, stamp=5))
    assert plain.board["out"].pose.position.x == x


LONGER = '<PathLongerOnApproach path="{path}"><Work/></PathLongerOnApproach>'


@pytest.mark.parametrize(
    ("old", "new", "runs"),
    [
        ((0, 1), (0, 3, 1), True),
        ((0, 1), (0, 1.5, 1), False),
        ((0, 1), (0, 3, 2), False),
        ((0, 3), (0, 9, 3), False),
        ((), (0, 3, 1), False),
    ],
)
def test_only_a_long_detour_near_the_same_goal_counts(old, new, runs):
    plain = Plain(LONGER)
    assert [plain.runs(path=path(*each)) for each in (old, new, new)] == [False, runs, False]


def test_the_wait_at_a_detour_ends_when_the_short_path_is_back():
    plain = Plain(LONGER)
    plain.busy = True
    ways = [(0, 1), (0, 3, 1), (0, 4, 1), (0, 1)]
    assert "".join(plain.tick(path=path(*each)) for each in ways) == "SRRS"


def test_the_log_has_changes_only_and_each_return_to_idle():
    plain, changes, seen = Plain(PACED.format("<AlwaysSuccess/><Work/>")), StatusChanges(), []

    def hear(_, transitions):
        found = changes.after(transitions)
        seen.append([f"{node.name[0]} {old.name[0]}>{new.name[0]}" for node, old, new in found])

    plain.tree.subscribe(hear)
    plain.tick()
    plain.tick()
    plain.tree.halt()
    assert seen[:2] == [["P I>R", "A I>S", "W I>S", "F I>R"], []]
    assert sorted(seen[2]) == ["A S>I", "F R>I", "P R>I", "W S>I"]
