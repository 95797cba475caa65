"""Poses and paths."""

import copy
import math
import random

import pytest

from bt_py.core.data.lazy import Lazy, decoded
from bt_py.nav2.robot import geometry
from support.nav2_plain import Plain, path, pose, xs

LINE = path(*range(11))
BACKWARDS = "0;0;1;0"


def output(node, x=None, **values):
    plain = Plain(node, **values)
    assert plain.tick(x=x) == "S", plain.tree.failure
    return plain.board["out"]


def test_distances_leave_height_out_and_turns_take_the_short_way():
    high = pose(3, 4)
    high.pose.position.z = 9.0
    assert geometry.distance(pose(0), high) == 5
    assert geometry.turn(pose(0), pose(0, facing=BACKWARDS)) == pytest.approx(math.pi)
    assert geometry.turn(pose(0), pose(0, facing="0;0;0;-2")) == 0


@pytest.mark.parametrize(("gap", "kept"), [(0, 11), (2.5, 8), (3, 8), (99, 2)])
def test_truncate_path_stops_short(gap, kept):
    node = f'<TruncatePath input_path="{{path}}" distance="{gap}" output_path="{{out}}"/>'
    assert xs(output(node, path=LINE).poses) == list(range(kept))


def test_truncate_path_faces_the_old_end_and_leaves_its_input_alone():
    given = path(5, 4, 3, 2)
    before = copy.deepcopy(given)
    end = output('<TruncatePath input_path="{path}" output_path="{out}"/>', path=given).poses[-1]
    assert geometry.turn(end, pose(0, facing=BACKWARDS)) == pytest.approx(0, abs=1e-6)
    assert given == before


def test_an_unset_path_is_an_empty_one():
    assert output('<TruncatePath input_path="{path}" output_path="{out}"/>').poses == []


LOCAL = '<TruncatePathLocal input_path="{{path}}" output_path="{{out}}" {}/>'


def test_truncate_path_local_keeps_a_stretch_around_the_robot():
    node = LOCAL.format('distance_forward="2" distance_backward="1.5"')
    assert xs(output(node, x=5.2, path=LINE).poses) == [4, 5, 6, 7]
    assert xs(output(node, x=-3, path=LINE).poses) == [0, 1, 2]
    assert xs(output(node, x=30, path=LINE).poses) == [9, 10]


def test_on_a_path_that_doubles_back_the_later_pose_wins_unless_heading_or_reach_say_otherwise():
    there_and_back = path(0, 1, 2, 3, 2, 1, 0)
    for each in there_and_back.poses[4:]:
        each.pose.orientation = pose(0, facing=BACKWARDS).pose.orientation
    ahead = 'distance_forward="1" distance_backward="0" '
    for more, kept in [
        ("", [1, 0]),
        ('angular_distance_weight="1"', [1, 2]),
        ('max_robot_pose_search_dist="2"', [1, 2]),
    ]:
        assert xs(output(LOCAL.format(ahead + more), x=1, path=there_and_back).poses) == kept
    plain = Plain(LOCAL.format(ahead + 'max_robot_pose_search_dist="1"'), path=there_and_back)
    for x in (1, 2, 3, 2):
        plain.tick(x=x)
    assert xs(plain.board["out"].poses) == [2, 1]


@pytest.mark.parametrize(("x", "left"), [(9, [0, 0.2, 3]), (0, [3]), (3, [0, 0.2, 3])])
def test_only_leading_goals_are_passed(x, left):
    node = '<RemovePassedGoals input_goals="{goals}" output_goals="{out}"/>'
    assert xs(output(node, x=x, goals=path(0, 0.2, 3).poses)) == left


def test_the_last_goal_is_never_passed_and_no_tf_is_no_data():
    node = '<RemovePassedGoals input_goals="{goals}" output_goals="{out}"/>'
    assert xs(output(node, x=0, goals=path(0, 0.1).poses)) == [0.1]
    assert output(node) == []
    plain = Plain(node, goals=[pose(1)])
    assert plain.tick() == "F" and plain.tree.failure.no_data


def test_a_pose_is_taken_from_a_path():
    given = path(1, 2, frame="odom")
    given.poses[1].header.frame_id = ""
    node = '<GetPoseFromPath path="{path}" index="{i}" pose="{out}"/>'
    assert output(node, path=given) == pose(1)
    assert output(node, path=given, i=-1) == pose(2, frame="odom")
    assert given.poses[1].header.frame_id == ""
    assert [Plain(node, path=given, i=i).tick() for i in (2, -3)] == ["F", "F"]


def test_paths_are_joined_under_the_first_header():
    node = '<ConcatenatePaths input_path1="{a}" input_path2="{b}" output_path="{out}"/>'
    assert output(node, a=path(1), b=path(2, frame="odom")) == path(1, 2)
    assert output(node, b=path(2, frame="odom")) == path(2, frame="odom")
    assert Plain(node).tick() == "F"


def test_the_remaining_distance_is_the_length_from_the_nearest_pose():
    pytest.importorskip("numpy")
    from bt_py.nav2.navigator.feedback import Progress, time_remaining

    chance, progress = random.Random(5), Progress()
    for size in range(1, 30):
        way = path()
        way.poses = [pose(chance.uniform(-9, 9), chance.uniform(-9, 9)) for _ in range(size)]
        for robot in [pose(chance.uniform(-9, 9)) for _ in range(3)]:
            at = geometry.nearest(way.poses, robot, range(size))
            assert progress.remaining(way, robot) == pytest.approx(geometry.length(way.poses[at:]))
    assert progress.remaining(path(), pose(0)) == progress.remaining(None, pose(0)) == 0
    assert [time_remaining(*each) for each in [(4, 2), (4, 0.01), (0.1, 2)]] == [2, 0, 0]


def test_the_robot_keeps_its_place_on_a_plan_that_is_decoded_on_the_way():
    pytest.importorskip("numpy")
    from bt_py.nav2.navigator.feedback import Progress

    way = path(*range(21))

    class Plan(Lazy):
        poses = way.poses

        def _decode(self):
            return way

    plan, progress = Plan(), Progress(window=2.0)
    assert [progress.remaining(plan, robot) for robot in way.poses[:16]][-1] == 5
    assert progress.remaining(decoded(plan), way.poses[15]) == 5
