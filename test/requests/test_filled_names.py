"""The first tick waits only for servers whose names are settled."""

import pytest

from support.memory_world import MemoryWorld

NODES = [
    '<RosAction action_name="/machines/{m}/load" type="pkg/action/Job"/>',
    '<RosService service_name="/machines/{m}/start" type="std_srvs/srv/Trigger"/>',
    '<SetLifecycleState node="/machines/{m}" state="active"/>',
]


def seconds_to_start(folder, tree, first):
    world = MemoryWorld(folder)
    world.run(tree, {"blackboard.m": first})
    world.until_status("RUNNING")
    return world.graph.clock.now()


@pytest.mark.parametrize("first", ["unknown", ""])
@pytest.mark.parametrize("node", NODES)
def test_a_first_value_that_the_tree_replaces_delays_nothing(tmp_path, node, first):
    later = f"""<Sequence><Sleep msec="9000"/>{node}<Script code="m := 'a'"/></Sequence>"""
    assert seconds_to_start(tmp_path, later, first) < 1


@pytest.mark.parametrize("node", NODES)
def test_a_name_from_a_parameter_is_waited_for(tmp_path, node):
    assert seconds_to_start(tmp_path, node, "cnc1") >= 5
