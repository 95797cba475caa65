"""Single fields of ROS messages, under names that Groot2 allows."""

import re
from xml.etree import ElementTree

import pytest

from bt_py import Input, TreeError
from bt_py import build as bt
from bt_py.cli import main
from bt_py.ros import RosPublish
from bt_py.testing import SUCCESS, load
from support.scripted import document

GO = '<RosAction action_name="go" type="pkg/action/Go" {}/>'
SAY = '<RosPublish topic_name="say" type="pkg/msg/Say" {}/>'
DOTTED = GO.format('goal.pose.x="{x}" goal.speed="2" result.path.length="{length}"')
FORBIDDEN = re.compile(r"""^[^A-Za-z]|[\s<>&"'/\\:*?|.]""")
"""What BehaviorTree.CPP and Groot2 refuse in a port's name."""


@pytest.fixture
def output(capsys, tmp_path):
    def call(command, xml, *more):
        (file := tmp_path / "tree.xml").write_text(xml)
        assert main([command, str(file), *map(str, more)]) == 0
        return capsys.readouterr().out

    return call


def drives(xml):
    tree = load(xml, blackboard={"x": 1.5})
    server = tree.server("go")
    tree.run(0.2)
    [goal] = server.goals
    server.succeed(path={"length": 7})
    assert tree.run(0.2) is SUCCESS
    return goal.pose.x, goal.speed, tree.blackboard["length"]


def test_two_underscores_mean_a_dot():
    assert drives(document(DOTTED.replace(".", "__"))) == drives(document(DOTTED)) == (1.5, 2, 7)


def test_a_tree_survives_the_way_through_groot2(output, tmp_path):
    other = GO.format('goal__other="1" feedback__left="{left}"')
    xml = document(DOTTED).replace(
        "</root>", f'<BehaviorTree ID="Other">{other}</BehaviorTree></root>'
    )
    (palette := tmp_path / "palette.xml").write_text(output("palette", xml))
    models = ElementTree.parse(palette).find("TreeNodesModel")
    assert not [port for model in models for port in model if FORBIDDEN.search(port.get("name"))]
    action = models.find("*[@ID='RosAction']")
    assert action.get("editable") == "true"
    assert [(port.tag, port.get("name")) for port in action if "__" in port.get("name")] == [
        *[("input_port", f"goal__{name}") for name in ("other", "pose__x", "speed")],
        ("output_port", "feedback__left"),
        ("output_port", "result__path__length"),
    ]

    # Groot2 keeps only the model's ports, writes each of them, and adds the model to the file.
    root = ElementTree.fromstring(output("export", xml))
    for node in root.iter("RosAction"):
        defaults = {port.get("name"): port.get("default", "") for port in action}
        node.attrib = {name: node.get(name, text) for name, text in defaults.items()}
    ElementTree.SubElement(root, "TreeNodesModel").append(action)
    saved = ElementTree.tostring(root, encoding="unicode")
    assert drives(saved) == (1.5, 2, 7)
    assert "error:" not in output("check", saved) + output("check", saved, "--models", palette)


def test_the_key_that_is_named_like_a_field_is_its_last_part():
    tree = load(document(SAY.format('msg__pose__x="{=}"')), blackboard={"x": 3})
    tree.tick()
    assert tree.sent("RosPublish") == [{"msg.pose.x": 3}]


def test_a_python_tree_takes_the_same_spelling():
    tree = load(bt.RosPublish(topic_name="say", type="pkg/msg/Say", msg__pose__x=3))
    tree.tick()
    assert tree.sent("RosPublish") == [{"msg.pose.x": 3}]


def test_a_nodes_own_port_of_that_name_stays_its_own():
    class Say(RosPublish):
        msg__x = Input(int)

        def tick(self):
            self.blackboard["own"] = self.msg__x
            return SUCCESS

    xml = document('<Say topic_name="say" type="pkg/msg/Say" msg__x="3"/>')
    tree = load(xml, plugins=Say)
    assert tree.tick() is SUCCESS and tree.blackboard["own"] == 3


@pytest.mark.parametrize(
    ("ports", "message"),
    [
        ('msg.x="1" msg__x="2"', "'msg.x': it is given twice, also as 'msg__x'"),
        ('mgs__x="1"', "unknown port 'mgs__x'"),
    ],
)
def test_a_mistake_is_named(ports, message):
    with pytest.raises(TreeError, match=message):
        load(document(SAY.format(ports)))
