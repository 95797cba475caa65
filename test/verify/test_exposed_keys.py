"""Keys that Python code can change behind the tree's back."""

import pytest

from bt_py import AsyncAction, Condition, Facts, Input, Output, Status, SyncAction, TreeError
from bt_py.ros import RosAction, on_message
from bt_py.testing import load
from bt_py.verify.findings import Findings
from bt_py.verify.prover import Limits
from support.proving import check, document, goal, prove, prover_for

DRIVE = goal("drive")
NO_ESTOP = {"node": "drive", "only_while": "!estop"}


class Arm(SyncAction):
    def tick(self):
        self.blackboard["armed"] = True
        return Status.SUCCESS


class Beep(SyncAction):
    also_writes = ()

    def tick(self):
        return Status.SUCCESS


class ArmingBeep(Beep):
    tick = Arm.tick


class ArmingCheck(Condition):
    def check(self):
        self.blackboard["armed"] = True
        return True


class ArmingGoal(RosAction):
    action_type, action_name = "a/action/B", "arm"


class Listen(Beep):
    also_writes = ()
    armed = Output(bool, default="{armed}")

    @on_message("std_msgs/msg/Empty", "button")
    def hear(self, _):
        self.armed = True


class Pop(Beep):
    also_writes = ()
    items = Input(list[int], default="{items}")


OPTIONS = {
    "classes": [Arm, Beep, ArmingBeep, ArmingCheck, ArmingGoal, Listen, Pop],
    "blackboard": {"armed": False, "count": 2, "items": [1]},
}


@pytest.mark.parametrize("node", ["Arm", "ArmingBeep", "ArmingCheck", "ArmingGoal"])
@pytest.mark.parametrize(
    ("work", "rule"),
    [
        ("<AlwaysSuccess/>", {"always": "!armed"}),
        (f"<ReactiveSequence>{check('armed || !estop')}{DRIVE}</ReactiveSequence>", NO_ESTOP),
        (goal("drive", '_skipIf="!armed"'), NO_ESTOP),
        (f'<Sequence><Script code="go := armed"/>{check("go")}{DRIVE}</Sequence>', NO_ESTOP),
        (f'<Switch2 variable="{{armed}}" case_1="true" case_2="x">{DRIVE}<Beep/><Beep/></Switch2>',
         NO_ESTOP),
    ],
)  # fmt: skip
def test_no_rule_holds_on_a_key_that_an_undeclared_node_could_write(node, work, rule):
    found = prove(f"<Sequence><{node}/>{work}</Sequence>", rule, **OPTIONS)
    assert found.story or (node in found.cause and "also_writes = ()" in found.cause)
    assert prove(f"<Sequence><Beep/>{work}</Sequence>", rule, **OPTIONS).holds


@pytest.mark.parametrize(
    "rule",
    [NO_ESTOP, {"node": "park", "only_after": "drive"}, {"node": "park", "never_with": "drive"}],
)
def test_a_rule_on_feeds_or_structure_is_still_proved(rule):
    steps = f'<Arm/><Script code="count += 0"/><Sleep msec="{{count}}"/>{DRIVE}{goal("park")}'
    work = f'<Repeat num_cycles="{{count}}"><Sequence>{steps}</Sequence></Repeat>'
    body = f"<ReactiveSequence>{check('!estop && count > 1')}{work}</ReactiveSequence>"
    assert prove(body.replace("<Arm/>", "<ArmingCheck/>"), rule, **OPTIONS).holds
    assert prove(body, rule, **OPTIONS).holds


def test_a_story_is_dropped_if_the_real_code_writes_its_key():
    rule, body = {"node": "drive", "only_while": "armed"}, f"<Sequence><Arm/>{DRIVE}</Sequence>"
    assert "unless the Python code of Arm writes" in prove(body, rule, **OPTIONS).cause
    assert prove(body, rule | {"only_while": "armed && count > 2"}, **OPTIONS).story
    assert prove(body.replace("Arm", "Beep"), rule, **OPTIONS).story


def test_no_warning_rests_on_such_a_key():
    def warnings(node):
        body = f"<Sequence><{node}/>{check('armed')}{DRIVE}</Sequence>"
        return Findings(prover_for(body, **OPTIONS)[0], Limits()).found

    assert warnings("Beep") and not warnings("Arm")


def test_a_message_may_write_the_output_of_a_node_that_is_not_ticked():
    body = f"<Sequence>{DRIVE}<Listen/></Sequence>"
    found = prove(body, {"node": "drive", "only_while": "!armed"}, **OPTIONS)
    assert "which Listen may write whenever a message comes" in found.cause


def test_a_list_may_be_changed_in_place():
    found = prove("<Pop/>", {"always": "len(items) == 1"}, **OPTIONS)
    assert "may change in place" in found.cause


def test_other_facts_do_not_hide_a_goal_that_is_left_to_finish():
    class Fetch(AsyncAction):
        node_facts = Facts(may_skip=False)

        async def run(self):
            await self.call_action("pkg/action/Job", "job").options(finish_if=lambda: True)

    rule = {"node": "Fetch", "only_while": "!estop"}
    body = f"<ReactiveSequence>{check('!estop')}<Fetch/></ReactiveSequence>"
    assert "may_finish=False" in prove(body, rule, classes=[Fetch]).cause
    tree = load(document(body), plugins=Fetch, feeds={"estop": 1.0}, rules={"stop": rule})
    tree.server("job")
    tree.feed("estop", False)
    tree.run(0.2)
    tree.feed("estop", True)
    with pytest.raises(TreeError, match="rule stop is broken"):
        tree.tick()
