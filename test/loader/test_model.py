"""The model that a file becomes, and what ports make of it."""

import copy
import random
from enum import Enum
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest

from bt_py import Blackboard, Input, Status, SyncAction, Tree, TreeError
from bt_py.core.context import Context
from bt_py.core.model import Constant, Key, NodeDef, Sharing, SubtreeCall
from bt_py.loader import outline_file
from bt_py.loader.building import build
from bt_py.script import parse
from support.loading import Above, Copy, document, factory, messages, run


def test_a_node_has_its_class_and_parsed_attributes():
    xml = document('<Above name="a" value="{=}" limit=" 007" _skipIf="x > 1" _description="d"/>')
    assert factory().from_text(xml).root.spec == NodeDef(
        "Above",
        Above,
        "a",
        ports={"value": Key("value"), "limit": Constant(" 007")},
        conditions={"_skipIf": parse("x > 1")},
        file="<text>",
        line=1,
        notes={"_description": "d"},
    )


@pytest.mark.parametrize(
    ("version", "call", "sharing"),
    [
        (4, '<SubTree ID="A" k="{x}"/>', Sharing.NONE),
        (4, '<SubTree ID="A" k="{x}" _autoremap="true"/>', Sharing.PUBLIC),
        (3, '<SubTree ID="A" k="x"/>', Sharing.NONE),
        (3, '<SubTreePlus ID="A" k="{x}" __autoremap="1"/>', Sharing.ALL),
    ],
)
def test_a_call_is_the_same_in_either_format(version, call, sharing):
    root = outline_file(document(call, version, A="<Drive/>")).root
    assert (root.id, root.call) == ("SubTree", SubtreeCall("A", sharing))
    assert (root.ports, root.notes) == ({"k": Key("x")}, {})


def test_a_tree_with_mistakes_can_still_be_drawn():
    root = outline_file(document('<Script code="a :=" _while="(" nope="1"/>')).root
    assert root.as_attributes() == {"code": "a :=", "_while": "(", "nope": "1"}


def test_a_constant_may_be_any_python_value():
    thing = object()
    spec = NodeDef("Copy", Copy, ports={"source": Constant(thing), "target": Key("out")})
    tree = Tree(build(spec, Context(), Blackboard()))
    assert tree.tick() is Status.SUCCESS and tree.blackboard["out"] is thing


def test_a_node_spelled_as_attributes_reads_as_the_same_node():
    rng = random.Random(1)
    choices = {
        "name": ["a", "b c"],
        "source": ["1", " 007 ", "{k}", "{ @k }", "{=}", "{}", "a;b", "<&>", ""],
        "target": ["{t}", "{=}", ""],
        "_skipIf": ["a < 1 && b"],
        "_description": ["", "{d}"],
    }

    def read(attributes):
        spelled = " ".join(f"{name}={quoteattr(text)}" for name, text in attributes.items())
        return factory().from_text(document(f"<Copy {spelled}/>")).root.spec

    for _ in range(100):
        names = rng.sample(sorted(choices), rng.randint(0, len(choices)))
        spec = read({name: rng.choice(choices[name]) for name in names})
        assert read(spec.as_attributes() | dict.fromkeys(spec.empty_ports, "")) == spec


class Bay(Enum):
    NORTH = "007"


def reading(port):
    """Return a factory whose `<Read p="..."/>` stores its port's value in the root's `got`."""

    class Read(SyncAction):
        p = port

        def tick(self):
            self.blackboard["@got"] = self.p
            return Status.SUCCESS

    made = factory()
    made.register(Read)
    return made


def value_read(port, xml):
    tree = reading(port).from_text(xml, strict=True)
    tree.tick()
    return tree.blackboard["got"]


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (str, "007", "007"),
        (str, "1.10", "1.10"),
        (str, "1e3", "1e3"),
        (str, "+49", "+49"),
        (str, "9" * 25, "9" * 25),
        (str, "Infinity", "Infinity"),
        (list[str], "007", ["007"]),
        (list[int], "3", [3]),
        (Path, "007", Path("007")),
        (Bay, "007", Bay.NORTH),
        (int, "007", 7),
        (float, "007", 7.0),
        (bool, "1", True),
    ],
)
def test_a_subtrees_constant_stays_as_typed_until_a_port_converts_it(kind, text, value):
    xml = document(
        f'<SubTree ID="A" k="{text}"/>', A='<SubTree ID="B" j="{k}"/>', B='<Read p="{j}"/>'
    )
    got = value_read(Input(kind), xml)
    assert (got, type(got)) == (value, type(value))


def test_such_a_constant_is_a_number_to_scripts_and_keeps_its_text_when_copied():
    body = '<Sequence><Script code="@n := k + 1"/><Copy source="{k}" target="{@c}"/></Sequence>'
    values = copy.deepcopy(run(document('<SubTree ID="A" k="007"/>', A=body))[1])
    assert values == {"n": 8, "c": 7}
    assert Input(str).type.convert(values["c"], {}) == "007"


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize(
    ("kind", "default", "value"),
    [
        (float, None, None),
        (float, 2.0, 2.0),
        (str, None, None),
        (str, "abc", ""),
        (bool, True, True),
    ],
)
def test_an_empty_optional_port_is_unset_unless_empty_text_can_be_meant(
    kind, default, value, version
):
    assert value_read(Input(kind, default=default), document('<Read p=""/>', version)) == value


def test_an_empty_required_port_is_still_checked():
    assert "expected a number" in messages(document('<Above value=""/>'), "error")[0]
    with pytest.raises(TreeError, match="expected the name of a key"):
        run(document('<WasEntryUpdated entry=""/>'))


def test_an_empty_case_matches_empty_text():
    switch = """<Switch2 variable="{v}" case_1="a" case_2="">
        <AlwaysFailure/><AlwaysSuccess/><AlwaysFailure/></Switch2>"""
    assert run(document(switch), v="")[0] is Status.SUCCESS
