"""Scripts as ports of nodes."""

import pytest

from bt_py import Status, SyncAction, TreeError
from bt_py.core.context import Context
from bt_py.core.model import NodeDef
from bt_py.script import ScriptInput
from support.loading import document, run


class Scripted(SyncAction):
    code = ScriptInput(condition=False, default="n := 7")
    test = ScriptInput(condition=True, name="if", default=None)

    def tick(self):
        self.code()
        return Status.SUCCESS


def make(board, **attributes):
    ports = {name: Scripted.ports[name].parse(name, text) for name, text in attributes.items()}
    spec = NodeDef("Scripted", Scripted, ports=ports, file="t.xml", line=3)
    return Scripted.create(spec, Context(), board)


def test_defaults(board):
    node = make(board)
    assert node.test is None
    assert node.code() == 7


def test_a_condition_gives_a_bool(board):
    assert make(board, **{"if": "2.5"}).test() is True


def test_the_port_describes_its_script():
    port = Scripted.code
    assert port.type.name == "script"
    script, key = port.parse("code", "a := b"), port.parse("code", "{text}")
    assert (port.reads(script, {}), port.writes(script)) == (("b",), ("a",))
    assert (port.reads(key, {}), port.writes(key)) == (("text",), ())
    port.check(key, {})
    with pytest.raises(ValueError, match="column 5"):
        port.parse("code", "a :=")


def test_errors_have_the_place_of_the_node(board):
    with pytest.raises(TreeError, match="<text>:1: Script: port 'code': script 'a :='"):
        run(document('<Script code="a :="/>'))
    with pytest.raises(TreeError, match="t.xml:3: Scripted: script 'a := b': 'b' has no value"):
        make(board, code="a := b").execute()


def test_a_script_in_an_entry_is_followed(board):
    node = make(board, code="{text}")
    with pytest.raises(TreeError, match="'text', which has no value"):
        node.code()
    board["text"] = "n := 1"
    assert node.code() == 1
    for wrong, message in (("n +=", "column 5"), (5, "the text of a script")) * 2:
        board["text"] = wrong
        with pytest.raises(TreeError, match=message):
            node.code()
    board["text"] = "n += 1"
    assert [node.code(), node.code()] == [2, 3]
