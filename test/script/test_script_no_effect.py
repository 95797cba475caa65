"""A test that another statement follows would be thrown away, so it is refused."""

import pytest

from bt_py import Factory, TreeError
from bt_py.script import ScriptError, parse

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
    ],
)
def test_the_tree_does_not_load(node):
    with pytest.raises(TreeError, match=LOST):
        Factory().from_text(document(node.format("battery > 0.2  !estop")))


def test_a_script_held_in_a_key_is_refused_in_the_tick():
    tree = Factory().from_text(document('<ScriptCondition code="{test}"/>'))
    tree.blackboard.update(test="battery > 0.2  !estop", battery=0.1, estop=False)
    with pytest.raises(TreeError, match=LOST):
        tree.tick()
