"""The XML that the manual gives in the place of a C++ class does what that class did."""

import pytest

from bt_py.testing import FAILURE, RUNNING, SUCCESS, load
from docs.examples import ROOT, blocks
from support.scripted import document


def load_node(tag, **options):
    texts = [block.text for block in blocks(ROOT / "docs/migrating.md")]
    (xml,) = [text for text in texts if text.startswith(f"<{tag} ")]
    return load(document(xml), **options)


@pytest.mark.parametrize(("charging", "status"), [(True, SUCCESS), (False, FAILURE)])
def test_the_action_wrapper(charging, status):
    tree = load_node("RosAction", blackboard={"bay": 2})
    server = tree.server("dock")
    assert tree.tick() is RUNNING and server.goals[0].bay == 2
    server.succeed(charging=charging)
    assert tree.run() is status


def test_the_topic_condition():
    tree = load_node("TopicCondition")
    assert tree.tick() is FAILURE
    for percentage, status in ((0.2, FAILURE), (0.4, SUCCESS)):
        tree.publish("battery", {"percentage": percentage})
        assert tree.tick() is status
    tree.silence("battery", age=2.1)
    assert tree.tick() is FAILURE
