"""Constants in the kit, where the types of a message's fields may not be known."""

import pytest

from bt_py.testing import load
from support.loading import document

GO = """<RosAction action_name="go" type="a/action/B"
    goal.bay="{bay}" goal.dock="01" goal.x="{x}" goal.note="" result="" success_if=""/>"""


@pytest.mark.parametrize(("version", "tag"), [(3, "SubTreePlus"), (4, "SubTree")])
def test_a_constant_is_sent_as_it_was_typed(version, tag):
    tree = load(document(f'<{tag} ID="A" bay="007" x="0.50"/>', version, A=GO))
    tree.tick()
    sent = {"goal.bay": "007", "goal.dock": "01", "goal.x": 0.5, "goal.note": ""}
    assert tree.sent("go") == [sent]
