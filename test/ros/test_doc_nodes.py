"""The examples of docs/ros-nodes.md that need ROS, against real servers."""

import pytest
from std_srvs.srv import SetBool

from docs.examples import ROOT, blocks

COUNT = '<Count up_to="{n}" so_far="{so_far}" last="{last}"/>'


@pytest.fixture
def plugins(world):
    examples = [block for block in blocks(ROOT / "docs/ros-nodes.md") if block.needs_ros]
    return [world.write(block.file_name, block.text) for block in examples]


def test_count_follows_its_port_and_reports_feedback_and_result(world, plugins):
    server = world.server("count")
    blackboard = world.run(COUNT, {"blackboard.n": 3}, plugins=plugins).tree.blackboard
    world.until(lambda: 3 in server.running)
    blackboard["n"] = 4
    world.until(lambda: 4 in server.running)
    server.finish(3, "abort")
    world.until(lambda: server.feedback(4, [0, 1]) or blackboard.get("so_far") == 2)
    server.finish(4, sequence=[0, 1, 1, 2])
    world.until_status("SUCCESS")
    assert blackboard["last"] == 2
    assert server.log == ["goal 3", "goal 4", "abort 3", "succeed 4"]


def test_count_fails_on_an_empty_result(world, plugins):
    server = world.server("count")
    world.run(COUNT, {"blackboard.n": 3}, plugins=plugins)
    world.until(lambda: 3 in server.running)
    server.finish(3)
    assert world.failure().reason == "the sequence is empty"


def test_arm_sends_its_port_and_judges_the_reply(world, plugins):
    asked = []

    def serve(request, _):
        asked.append(request.data)
        return SetBool.Response(success=request.data, message="busy")

    world.node.create_service(SetBool, "arm", serve)
    world.run('<Sequence><Arm/><Arm on="false"/></Sequence>', plugins=plugins)
    assert world.failure().reason == "refused: busy"
    assert asked == [True, False]
