"""SetParameter, GetParameter and SetLifecycleState, against nodes in memory."""

import pytest

from bt_py import TreeError
from bt_py.testing import RUNNING, SUCCESS, load
from support.memory_world import MemoryWorld
from support.scripted import document

STATES = ["unconfigured", "inactive", "active", "finalized"]
EDGES = {(1, 1): 2, (2, 2): 1, (2, 3): 3, (3, 4): 2, (1, 5): 4, (2, 6): 4, (3, 7): 4}


@pytest.fixture
def world(tmp_path):
    return MemoryWorld(tmp_path)


def serve(world, name, answer):
    kind = world.node.service_type("pkg/srv/Any")
    world.node.serve(kind, name, lambda request: kind.response.convert(answer(request), {}))


def failure(world):
    world.until_status("FAILURE")
    return world.robot.tree.failure.reason


def set_parameter(world, kind, text, refusal="", dynamic=False):
    found, sent = [] if kind is None else [{"type": kind, "dynamic_typing": dynamic}], []

    def answer(request):
        sent.append(request.parameters[0].value)
        return {"results": [{"successful": not refusal, "reason": refusal}]}

    serve(world, "/cam/describe_parameters", lambda _: {"descriptors": found})
    serve(world, "/cam/set_parameters", answer)
    node = f'<SetParameter node="/{{who}}" parameter="gain" value="{text}"/>'
    world.run(node, {"blackboard.who": "cam", "blackboard.n": 3})
    return sent


@pytest.mark.parametrize(
    ("kind", "text", "field", "value"),
    [
        (3, "1", "double_value", 1.0),
        (3, "{n}", "double_value", 3.0),
        (2, "20.0", "integer_value", 20),
        (1, "True", "bool_value", True),
        (4, "007", "string_value", "007"),
        (4, "shelf_{n}", "string_value", "shelf_3"),
        (8, "1;2.5", "double_array_value", [1.0, 2.5]),
        (7, "[1, 2]", "integer_array_value", [1, 2]),
        (9, "[left, 007, 'a, b']", "string_array_value", ["left", "007", "a, b"]),
        (6, "[True, false]", "bool_array_value", [True, False]),
        (9, "", "string_array_value", []),
        (0, "0.5", "double_value", 0.5),
        (0, "json:[1, 2.5]", "double_array_value", [1.0, 2.5]),
    ],
)
def test_a_value_takes_the_declared_type(world, kind, text, field, value):
    sent = set_parameter(world, kind, text)
    world.until_status("SUCCESS")
    assert repr(getattr(sent[0], field)) == repr(value)


@pytest.mark.parametrize(
    ("kind", "refusal", "reason"),
    [
        (3, "too high", "/cam refused to set 'gain': too high"),
        (None, "", "/cam has no parameter 'gain'"),
        (2, "", "parameter 'gain' of /cam: expected a whole number, got '0.7'"),
    ],
)
def test_a_parameter_that_is_not_set_fails_with_the_reason(world, kind, refusal, reason):
    set_parameter(world, kind, "0.7", refusal)
    assert failure(world) == reason


def test_a_read_that_fails_does_not_leave_the_last_value(world):
    replies = [[{"type": 3, "double_value": 0.5}], [{"type": 0}]]
    serve(world, "/cam/get_parameters", lambda _: {"values": replies.pop(0)})
    read = '<GetParameter node="cam" parameter="gain" value="{gain}" _onSuccess="first := gain"/>'
    world.run(f'<Repeat num_cycles="2">{read}</Repeat>')
    assert failure(world) == "cam has no value for a parameter 'gain'"
    board = world.robot.tree.blackboard
    assert (board["first"], board.get("gain")) == (0.5, None)


class Camera:
    def __init__(self, world, state):
        self.state, self.made, self.fails, self.busy = state, [], None, 0
        serve(world, "/cam/get_state", self._get)
        serve(world, "/cam/change_state", self._change)

    def _get(self, _):
        self.busy -= 1
        return {"current_state": {"id": 10 if self.busy > 0 else self.state, "label": "busy"}}

    def _change(self, request):
        self.made.append(number := request.transition.id)
        if number != self.fails:
            self.state = EDGES[self.state, number]
        return {"success": number != self.fails}


@pytest.mark.parametrize("start", [1, 2, 3])
@pytest.mark.parametrize("wanted", [1, 2, 3, 4])
def test_it_takes_the_shortest_way_once_a_transition_under_way_has_ended(world, start, wanted):
    camera = Camera(world, start)
    camera.busy = 3
    world.run(f'<SetLifecycleState node="/cam" state="{STATES[wanted - 1].title()}"/>')
    world.until_status("SUCCESS")
    assert (camera.state, len(camera.made)) == (wanted, 1 if wanted == 4 else abs(wanted - start))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"fails": 3}, "/cam is not active: its 'activate' has failed"),
        ({"state": 4}, "/cam is finalized, and cannot become active"),
        ({"busy": 10**6}, "/cam is still busy after 10 s"),
    ],
)
def test_a_state_that_is_not_reached_fails(world, change, reason):
    vars(Camera(world, 1)).update(change)
    world.run('<SetLifecycleState node="/cam" state="active"/>')
    assert failure(world) == reason


def test_after_a_pause_it_asks_for_the_state_again(world):
    camera = Camera(world, 1)
    world.run('<SetLifecycleState node="/cam" state="active"/>')
    world.until(lambda: camera.made)
    world.robot.runner.run.pause()
    camera.state = 1
    world.command("resume")
    world.until_status("SUCCESS")
    assert camera.made == [1, 1, 3]


def test_the_kit_scripts_them_and_shows_what_they_were_given():
    steps = (
        '<GetParameter node="/a" parameter="gain" value="{gain}"/>'
        '<SetParameter node="/b" parameter="gain" value="{gain}"/>'
        '<SetLifecycleState node="/b" state="active"/>'
    )
    tree = load(document(f"<Sequence>{steps}</Sequence>"))
    tree.script("GetParameter", SUCCESS, outputs={"value": 0.7})
    tree.script("SetParameter", SUCCESS)
    assert [tree.tick() for _ in range(4)] == [RUNNING] * 4
    assert tree.sent("SetParameter") == [{"node": "/b", "parameter": "gain", "value": 0.7}]
    assert tree.sent("SetLifecycleState") == [{"node": "/b", "state": "active"}]


@pytest.mark.parametrize("name", ["", "/", "/cell/3", "my camera"])
def test_a_bad_name_is_refused_with_the_rule(world, name):
    with pytest.raises(TreeError, match=r"not a valid node name: .* starts with no digit"):
        world.run(f'<GetParameter node="{name}" parameter="gain" value="{{gain}}"/>')
