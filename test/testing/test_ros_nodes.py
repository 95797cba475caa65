"""A test plays another ROS node, for SetParameter, GetParameter and SetLifecycleState."""

import pytest

from bt_py.testing import FAILURE, RUNNING, SUCCESS, UsageError, load
from support.scripted import document

PREPARE = document(
    '<Sequence><SetLifecycleState node="/camera" state="active"/>'
    '<GetParameter node="camera" parameter="gain" value="{old}"/>'
    "<Script code=\"side := 'camera'\"/>"
    '<SetParameter node="/{side}" parameter="gain" value="2"/></Sequence>'
)


@pytest.mark.parametrize("ticks_before", [0, 2])
def test_the_nodes_run_their_own_code(ticks_before):
    tree = load(PREPARE)
    assert all(tree.tick() is RUNNING for _ in range(ticks_before))
    camera = tree.ros_node("/camera", gain=0.5)
    assert tree.run() is SUCCESS and tree.blackboard["old"] == 0.5
    assert (camera.state, camera.transitions) == ("active", ["configure", "activate"])
    assert repr(camera.parameters) == "{'gain': 2.0}"


def test_it_can_refuse_and_leave():
    tree = load(PREPARE)
    camera = tree.ros_node("camera").refuse("activate")
    reasons = []
    for change in (
        camera.accept,
        lambda: camera.parameters.update(gain=False),
        lambda: camera.refuse("gain", "it is locked").parameters.update(gain=1),
        camera.leave,
        lambda: camera.come_back().accept(),
    ):
        assert tree.run() is FAILURE
        reasons.append(tree.failure.reason)
        change()
    assert tree.run() is SUCCESS
    assert reasons == [
        "/camera is not active: its 'activate' has failed",
        "camera has no value for a parameter 'gain'",
        "parameter 'gain' of /camera: expected true or false, got '2'",
        "/camera refused to set 'gain': it is locked",
        "no server for /camera/get_state within 10 s",
    ]


def test_it_outlasts_a_restart_in_a_transition():
    tree = load(PREPARE)
    camera = tree.ros_node("/camera", gain=0.5)
    while not camera.transitions:
        tree.tick()
    tree.restart()
    tree.resume()
    assert tree.run() is SUCCESS and camera.transitions == ["configure", "activate"]


def test_one_of_its_services_can_be_played_by_hand():
    tree = load(PREPARE)
    change = tree.service("/camera/change_state")
    tree.ros_node("/camera")
    assert tree.run(seconds=5) is RUNNING and change.requests == [{"transition": {"id": 1}}]
    change.reply(success=False)
    assert tree.run() is FAILURE and "'configure' has failed" in tree.failure.reason


def test_a_misspelt_name_gets_a_suggestion():
    tree = load(document('<SetLifecycleState node="/camera" state="active"/>'))
    with pytest.raises(UsageError, match="did you mean '/camera'"):
        tree.ros_node("/camra")
    with pytest.raises(UsageError, match="use ros_node"):
        tree.service("/camera")
    with pytest.raises(UsageError, match="did you mean 'activate'"):
        tree.ros_node("/camera").refuse("activat")


def test_a_played_service_serves_a_name_that_is_filled_in_later():
    call = '<RosService service_name="{}" type="std_srvs/srv/Trigger"/>'.format
    calls = call("/m/a/go") + "<Script code=\"id := 'a'\"/>" + call("m/{id}/go")
    tree = load(document(f"<Sequence>{calls}</Sequence>"))
    service = tree.service("/m/a/go").always(success=True)
    assert tree.run(seconds=1) is SUCCESS and len(service.requests) == 2


def test_an_initial_value_keeps_its_type():
    values = {"level": b"\x02", "pair": (1, 2)}
    cases = "<AlwaysFailure/><AlwaysSuccess/><AlwaysFailure/>"
    xml = document(f'<Switch2 variable="{{level}}" case_1="1" case_2="2">{cases}</Switch2>')
    tree = load(xml, blackboard=values)
    assert tree.tick() is SUCCESS and dict(tree.blackboard) == values
