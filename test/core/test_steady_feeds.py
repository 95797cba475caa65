"""A feed has one value and one age for a whole tick, however long the tick takes."""

import pytest

from bt_py import Blackboard, Condition, Feed, Input, ManualClock, Status
from support.loading import document, factory

REMEDY = """<ReactiveSequence>
  <IsDataFresh key="estop"/> <Takes seconds="0.002"/>
  <ReactiveFallback><ScriptCondition code="estop"/><Drive/></ReactiveFallback>
</ReactiveSequence>"""


class Takes(Condition):
    seconds = Input(float)

    def check(self):
        self.context.clock.advance(self.seconds)
        return True


@pytest.mark.parametrize("age", [0.9, 0.999, 1.001])
def test_a_feed_that_expires_within_a_tick_does_not_start_the_robot(age):
    clock, nodes = ManualClock(), factory()
    nodes.register(Takes)
    estop = Feed("estop", "/estop", 1.0, clock)
    tree = nodes.from_text(document(REMEDY), blackboard=Blackboard({"estop": estop}), clock=clock)
    estop.push(True, age)
    assert tree.tick() is (Status.SUCCESS if age < 1 else Status.FAILURE)
