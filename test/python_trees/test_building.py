"""Trees made with bt_py.build."""

import sys
from functools import partial

import pytest

from bt_py import Factory, Input, No, Status, SyncAction, TreeError, ros
from bt_py import build as bt
from bt_py.loader.problems import Rejected
from bt_py.nodes import BUILT_IN
from bt_py.testing import FAILURE, SUCCESS, load
from support.loading import Above, Copy, Drive, document, factory, fed


def run(part, **values):
    tree = Factory().from_python(part)
    tree.blackboard.update(values)
    return tree.tick(), tree


def problems(part, **options):
    with pytest.raises(Rejected) as caught:
        Factory().from_python(part, **options)
    return [each for each in caught.value.problems if each.severity == "error"]


def placeless(spec):
    return spec._replace(file="", line=0, children=tuple(map(placeless, spec.children)))


def test_every_built_in_node_can_be_written():
    for name in (BUILT_IN | ros.NODES).keys() - {"SubTree"}:
        assert getattr(bt, name)().what == name


def test_it_is_the_same_model_as_xmls():
    inner = bt.tree("Inner", bt.node(Above, value="{v}", limit="0.1"))
    python = bt.Sequence(
        bt.Precondition(Drive, if_="a > 1", else_="SKIPPED", name="gate"),
        bt.SubTree(inner, v=bt.Key("a"), _autoremap=True, _skipIf="a == 2"),
        bt.node(Drive, on_resume="fail"),
    )
    xml = document(
        '<Sequence><Precondition if="a > 1" else="SKIPPED" name="gate"><Drive/></Precondition>'
        '<SubTree ID="Inner" v="{a}" _autoremap="true" _skipIf="a == 2"/>'
        '<Drive on_resume="fail"/></Sequence>',
        Inner='<Above value="{v}" limit="0.1"/>',
    )
    built, read = Factory().from_python(python), factory().from_text(xml)
    assert placeless(built.root.spec) == placeless(read.root.spec)


@pytest.mark.parametrize(
    "value", [object(), {"a": 1}, None, 7, True, "007", "=", '{"a": 1}', "{a b}", print, b"\0"]
)
def test_a_constant_arrives_as_it_is_also_through_a_subtree(value):
    inner = bt.tree("Inner", bt.node(Copy, source="{given}", target="{@second}"))
    direct = bt.node(Copy, source=value, target="{first}")
    _, tree = run(bt.Sequence(direct, bt.SubTree(inner, given=value)))
    assert tree.blackboard["first"] is value and tree.blackboard["second"] is value


def test_text_in_braces_can_be_a_constant():
    _, tree = run(bt.node(Copy, source=bt.Constant("{a}"), target="{b}"))
    assert tree.blackboard["b"] == "{a}"


def test_a_constant_is_shown_the_same_in_each_process():
    assert bt.Constant([object(), run]).text == "<object object>;<function run>"
    assert bt.Constant({"b", "c", "a"}).text == "a;b;c"


def test_all_mistakes_come_at_once_with_their_lines():
    line = sys._getframe().f_lineno
    part = bt.Sequence(
        bt.Sleep(mses=1),
        bt.node(Above, value=[1]),
        bt.Script(code="1 +"),
        bt.Inverter(Drive, Drive),
        bt.node("Slep"),
        bt.AlwaysSuccess(_skipIf=True),
        bt.Sleep(msec=None),
    )
    found = problems(part)
    assert [(each.file, each.line - line) for each in found] == [(__file__, n) for n in range(2, 9)]
    signs = ["'msec'?", "a number", "code", "exactly 1", "'Sleep'?", "expected text", "got None"]
    assert all(sign in each.message for sign, each in zip(signs, found, strict=True))


async def later():
    pass


@pytest.mark.parametrize(
    ("child", "sign"),
    [
        (Drive(), "write Drive, or bt.node(Drive"),
        ([Drive], "put * before"),
        ("a name", "name=..."),
        (lambda: True, "bt.condition()"),
        (bt.Sequence, "call it"),
        (500, "give a port by its name"),
        (bt.node(print), "expected a node's class or ID"),
        (bt.condition(True), "expected a function"),
        (bt.action(later), "within a tick"),
        (bt.action(lambda name: None), "cannot be called 'name'"),
        (bt.condition(lambda: True, limit=1), "unknown port 'limit'"),
        (bt.SubTree("Absent"), "no tree with this ID"),
        (bt.Sequence(bt.tree("A", Drive), bt.tree("A", Drive)), "already used"),
    ],
)
def test_what_is_no_node_is_explained(child, sign):
    (problem,) = problems(bt.Sequence(child))
    assert sign in problem.message and problem.file == __file__


def test_a_part_used_twice_makes_two_nodes():
    once = bt.RunOnce(bt.Script(code="n += 1"))
    assert run(bt.Sequence(once, once), n=0)[1].blackboard["n"] == 2


def test_huge_and_deep_trees_are_refused():
    wide = deep = called = bt.AlwaysSuccess()
    for _ in range(60):
        wide = bt.Sequence(wide, wide)
    for number in range(3000):
        deep, called = bt.Inverter(deep), bt.tree(f"T{number}", called)
    assert "too large" in problems(wide)[0].message
    assert "too large" in problems(deep)[0].message
    assert "too deep" in problems(called)[0].message


def test_a_class_keeps_its_registered_id_and_a_namesake_gets_another():
    class Sleep(SyncAction):
        def tick(self):
            return Status.SUCCESS

    made = Factory()
    made.register(Drive, "Go")
    tree = made.from_python(bt.Sequence(Sleep, bt.Sleep(msec=1), Drive, Sleep))
    assert [node.spec.id for node in tree.root.children] == ["Sleep_2", "Sleep", "Go", "Sleep_2"]
    assert "Sleep_2" not in made.node_classes


def test_a_functions_parameters_are_ports():
    def within(low: float, /, value: float, *, high=(1, 2)):
        return low < value < high[1] or No(f"{value} is out")

    assert run(bt.condition(within), low=0, value="1.5")[0] is SUCCESS
    assert run(bt.condition(partial(within, 0), value="{v}", high=[0, 9]), v=5)[0] is SUCCESS
    assert run(bt.condition(within, low=1, value=3))[1].failure.reason == "3.0 is out"
    assert "a number" in problems(bt.condition(within, low="x"))[0].message


@pytest.mark.parametrize(
    ("answer", "status"),
    [(None, SUCCESS), (True, SUCCESS), (False, FAILURE), (No("why"), FAILURE), (FAILURE, FAILURE)],
)
def test_what_an_action_returns(answer, status):
    assert run(bt.action(lambda: answer))[0] is status


def test_an_actions_value_is_stored_or_else_refused():
    assert run(bt.action(lambda: False, returns="{a}"))[1].blackboard["a"] is False
    with pytest.raises(TreeError, match="returned 0; return None"):
        run(bt.action(lambda: 0))
    with pytest.raises(TreeError, match="RUNNING"):
        run(bt.action(lambda: Status.RUNNING))
    with pytest.raises(TreeError, match="True or False"):
        run(bt.condition(lambda: None))


def test_a_function_is_not_asked_without_data_and_silence_starts_nothing():
    asked = []
    guard = bt.condition(lambda estop: bool(asked.append(estop)))
    tree = Factory().from_python(bt.Inverter(guard), blackboard=fed("estop"))
    assert tree.tick() is FAILURE and tree.failure.no_data and not asked
    (problem,) = problems(bt.Fallback(guard, bt.action(print)), blackboard=fed("estop"))
    assert "goes silent" in problem.message


def test_the_kit_tells_lambdas_apart_and_lets_a_class_have_a_nav2_name():
    class Wait(SyncAction):
        seconds = Input(float)

        def tick(self):
            return Status.FAILURE

    yes, no = bt.condition(lambda: True), bt.condition(lambda: False, name="never")
    tree = load(bt.Sequence(yes, bt.Inverter(no), bt.node(Wait, seconds=1)))
    tree.script("Wait", SUCCESS)
    assert tree.run() is SUCCESS


def test_keys_are_found_anywhere_in_a_goal():
    goal = {"a": {"b": "{x}"}, "c": [1, {"d": bt.Key("x")}], "e": [1, 2]}
    action = bt.RosAction(action_name="go", type="p/action/Go", goal=goal)
    tree = load(action, blackboard={"x": 5})
    tree.tick()
    sent = {"goal.a.b": 5, "goal.c.0": 1, "goal.c.1.d": 5, "goal.e": [1, 2]}
    assert tree.sent("RosAction") == [sent]
