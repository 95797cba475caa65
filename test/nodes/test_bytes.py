"""rclpy gives a `byte` field as bytes. To a tree it is a number."""

import pytest

from bt_py.monitor.summary import summarise
from bt_py.testing import SUCCESS, load
from support.loading import Above, document

NO, YES = "<AlwaysFailure/>", "<AlwaysSuccess/>"
GIVEN = {"level": b"\2", "levels": [b"\1", b"\2"], "names": ["a", "b", "c"], "sum": 0}


def tree_with(body):
    tree = load(document(body), plugins=Above)
    tree.blackboard.update(GIVEN)
    return tree


@pytest.mark.parametrize(
    "node",
    [
        f'<Switch2 variable="{{level}}" case_1="1" case_2="2">{NO}{YES}{NO}</Switch2>',
        f'<Switch2 variable="2.0" case_1="{{levels.0}}" case_2="{{level}}">{NO}{YES}{NO}</Switch2>',
        '<Above value="{level}" limit="1.5"/>',
        "<ScriptCondition code=\"names[level] == 'c' &amp;&amp; 'L' .. level == 'L2'\"/>",
        '<ScriptCondition code="max(levels) == int(level) &amp;&amp; level in levels"/>',
    ],
)
def test_a_byte_is_a_number(node):
    assert tree_with(node).tick() is SUCCESS


@pytest.mark.parametrize(
    ("loop", "total"),
    [
        ('Repeat num_cycles="{level}" index="{n}"', 1),
        ('Loop queue="{levels}" value="{n}"', 3),
        ('LoopInt queue="{levels}" value="{n}"', 3),
        ('LoopDouble queue="{levels}" value="{n}"', 3),
    ],
)
def test_loops_count_with_bytes(loop, total):
    tree = tree_with(f'<{loop}><Script code="sum += n"/></{loop.split()[0]}>')
    assert tree.run() is SUCCESS and tree.blackboard["sum"] == total


def test_a_byte_is_sent_and_shown_as_its_number(caplog):
    caplog.set_level("INFO")
    publish = '<RosPublish topic_name="t" type="p/msg/M" msg.n="{level}" msg.text="is {level}"/>'
    tree = tree_with(f'<Sequence>{publish}<Log message="{{level}} {{levels}}"/></Sequence>')
    assert tree.tick() is SUCCESS and tree.published("t") == [{"n": 2, "text": "is 2"}]
    assert "Log: 2 [1, 2]" in caplog.text
    assert summarise(GIVEN["levels"]) == [1, 2]
