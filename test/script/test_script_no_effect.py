"""A test that another statement follows would be thrown away, so it is refused."""

import re

import pytest

from bt_py import Factory, TreeError, ros
from bt_py.script import ScriptError, parse
from bt_py.testing import load

LOST = "'battery > 0.2' has no effect.*'&&'"


def document(body):
    return f'<root BTCPP_format="4"><BehaviorTree ID="Main">{body}</BehaviorTree></root>'


@pytest.mark.parametrize(
    ("code", "place"),
    [
        ("battery > 0.2  !estop", "column 1"),
        ("battery > 0.2; !estop", "column 1"),
        ("n := 1;\n  battery > 0.2\n  n += 1", "line 2, column 3"),
    ],
)
def test_the_statement_is_named(code, place):
    with pytest.raises(ScriptError, match=f"{place}: {LOST}"):
        parse(code).check()


@pytest.mark.parametrize("code", ["n > 0;", "n += 1  n > 0", "n ? (a := 1) : (b := 1); true"])
def test_assignments_and_the_last_statement_have_an_effect(code, holds):
    parse(code).check()
    assert holds(code, n=1) is True


@pytest.mark.parametrize(
    "node",
    [
        '<ScriptCondition code="{}"/>',
        '<Script code="{}"/>',
        '<Precondition if="{}"><AlwaysSuccess/></Precondition>',
        '<AlwaysSuccess _skipIf="{}"/>',
        '<AlwaysSuccess _post="{}"/>',
        '<TopicCondition topic_name="/a" type="p/msg/A" max_age="1" code="{}"/>',
        '<RosService service_name="/a" type="p/srv/A" success_if="{}"/>',
        '<RosAction action_name="/a" type="p/action/A" success_if="{}"/>',
    ],
)
def test_the_check_the_loader_and_the_kit_refuse_it(node):
    text = document(node.format("battery > 0.2  !estop"))
    factory = Factory()
    ros.register(factory)
    assert any(re.search(LOST, str(problem)) for problem in factory.check_text(text))
    for make_tree in (factory.from_text, load):
        with pytest.raises(TreeError, match=LOST):
            make_tree(text)


def test_a_script_held_in_a_key_is_refused_in_the_tick():
    tree = Factory().from_text(document('<ScriptCondition code="{test}"/>'))
    tree.blackboard.update(test="battery > 0.2  !estop", battery=0.1, estop=False)
    with pytest.raises(TreeError, match=LOST):
        tree.tick()
