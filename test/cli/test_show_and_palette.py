"""`bt_py show` and `bt_py palette`."""

from xml.etree import ElementTree

import pytest

from bt_py.cli import main
from support.loading import document

TREE = document(
    '<Sequence><Condition ID="Ready" level="{l}"/><SubTree ID="Dock"/><Beep/></Sequence>',
    Dock='<Timeout msec="5"><Drive name="slowly"/></Timeout>',
)
AWKWARD = document('<Say name="a&quot;]; <b>\\" text="x\ny `z` &amp;lt;"/>')


@pytest.fixture
def show(tmp_path, capsys):
    def call(xml, *options):
        (tmp_path / "tree.xml").write_text(xml)
        assert main(["show", str(tmp_path / "tree.xml"), *options]) == 0
        return capsys.readouterr().out.splitlines()

    return call


def test_text(show):
    assert show(TREE) == [
        "Main",
        "└─ Sequence",
        '   ├─ Ready level="{l}"',
        "   ├─ SubTree 'Dock'",
        '   │  └─ Timeout msec="5"',
        "   │     └─ Drive 'slowly'",
        "   └─ Beep",
    ]


@pytest.mark.parametrize(("form", "arrow"), [("mermaid", "-->"), ("dot", "->")])
def test_a_diagram_joins_each_node_to_its_parent(show, form, arrow):
    edges = [line.strip(" ;") for line in show(TREE, "--format", form) if arrow in line]
    assert edges == [f"n{a} {arrow} n{b}" for a, b in [(1, 2), (1, 3), (3, 4), (4, 5), (1, 6)]]


def test_a_trees_text_stays_text_in_a_diagram(show):
    _, node = show(AWKWARD, "--format", "mermaid")
    inside = node.removeprefix('  n1["').removesuffix('"]').replace("<br/>", "")
    assert not set(inside) & set('"<>[]`&\\')
    assert (
        r'''label="Say 'a\"]; <b>\\'\ntext=\"x y `z` &amp;lt;\""'''
        in show(AWKWARD, "--format", "dot")[2]
    )


def test_a_recording_is_referred_to_the_commands_that_read_it(capsys):
    assert main(["show", "run.btrec"]) != 0
    assert "bt_py log or bt_py view" in capsys.readouterr().err


def test_the_palette_has_what_groot_lacks_and_check_reads_it_back(tmp_path, capsys):
    assert main(["palette", "--plugin", "support.loading"]) == 0
    text = capsys.readouterr().out
    ids = {model.get("ID") for model in ElementTree.fromstring(text)[0]}
    assert {"Above", "RosAction", "IsDataFresh", "RecoveryNode"} <= ids and "Sequence" not in ids
    (tmp_path / "palette.xml").write_text(text)
    publish = '<RosPublish topic_name="/a" type="a/msg/B" msg.data="1"/>'
    for value, code in [("1", 0), ("high", 1)]:
        body = f'<Sequence><Above value="{value}"/>{publish}</Sequence>'
        (tmp_path / "tree.xml").write_text(document(body))
        arguments = ["--models", str(tmp_path / "palette.xml"), str(tmp_path / "tree.xml")]
        assert main(["check", *arguments]) == code
