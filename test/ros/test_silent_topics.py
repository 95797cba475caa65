"""The executor does not let a silent topic start the robot, unless it is told to."""

import pytest
from std_msgs.msg import Bool

from bt_py import TreeError
from support.processes import executor
from support.world import feed, job

STOP_OR_DRIVE = f"<ReactiveFallback>{{}}{job()}</ReactiveFallback>"
FED = STOP_OR_DRIVE.format('<ScriptCondition code="estop"/>')


def test_a_tree_that_would_drive_on_silence_is_refused(world):
    with pytest.raises(TreeError, match=rf"'job1': if {world.namespace}/estop goes silent"):
        world.run(FED, feed("estop", "Bool", 1))


def test_fall_back_lets_it_drive_and_an_unread_feed_is_named(world):
    server = world.server()
    feeds = feed("estop", "Bool", 1, fall_back=True) | feed("spare", "Bool", 1)
    process = executor(world, FED, startup_timeout=0.1, **feeds)
    world.until(lambda: 1 in server.running and "reads topics.spare" in process.output)
    assert "reads topics.estop" not in process.output


def test_a_topic_condition_answers_if_stale_when_its_topic_dies(world):
    server = world.server()
    timer = world.stream(world.publisher(Bool, "estop"), Bool(data=False))
    guard = (
        '<TopicCondition topic_name="estop" type="std_msgs/msg/Bool" max_age="1" code="data"'
        ' if_stale="true"/>'
    )
    world.run(STOP_OR_DRIVE.format(guard))
    world.until(lambda: 1 in server.running)
    timer.cancel()
    world.until_status("SUCCESS")
    world.until(lambda: "canceled 1" in server.log)
