"""`bt_py schema`, judged by libxml2, and the palette's options."""

import pytest
from lxml import etree

from bt_py import build as bt
from bt_py.cli import main
from docs.examples import ROOT, blocks
from support.loading import document
from support.shared import shared

PLUGIN = ["--plugin", "support.loading"]


@pytest.fixture
def output(capsys):
    def call(*arguments):
        capsys.readouterr()
        assert main(list(map(str, arguments))) == 0
        return etree.fromstring(capsys.readouterr().out.encode())

    return call


def complaints(schema, tree):
    validator = etree.XMLSchema(schema)
    validator.validate(tree)
    return [each.message for each in validator.error_log]


@pytest.mark.parametrize("release", ["jazzy", "kilted", "lyrical"])
def test_nav2s_trees_are_valid(release, output):
    schema = output("schema", "--nav2", release)
    files = sorted((shared("corpus") / "nav2" / release).glob("*.xml"))
    assert len(files) > 10
    for file in files:
        assert complaints(schema, etree.parse(file)) == [], file


def test_other_projects_trees_are_valid_with_their_own_declarations(output):
    valid = 0
    for file in sorted((shared("corpus") / "community").rglob("*.xml")):
        nearby = [file, *file.parent.glob("*.btproj")]
        models = [f"--models={each}" for each in nearby if "_port" in each.read_text()]
        is_known = main(["check", str(file), *models]) == 0
        if is_known and 'BTCPP_format="4"' in file.read_text():
            assert complaints(output("schema", *models), etree.parse(file)) == [], file
            valid += 1
    assert valid >= 3


def test_our_own_trees_are_valid(output):
    schema = output("schema", "--plugin", ROOT / "config/patrol/patrol_nodes.py")
    trees = [etree.parse(file) for file in ROOT.glob("config/*/*.xml")]
    trees.append(etree.fromstring(bt.to_xml(bt.SubTree(bt.tree("A", bt.Sleep(msec=1)), a=1))))
    page = blocks(ROOT / "docs/commands.md")
    trees += [etree.fromstring(block.text) for block in page if block.language == "xml"]
    assert len(trees) >= 5 and [complaints(schema, tree) for tree in trees] == [[]] * len(trees)


@pytest.mark.parametrize(
    ("xml", "sign"),
    [
        ("<Slep/>", "not expected"),
        ('<Sleep msec="1" mses="1"/>', "'mses' is not allowed"),
        ("<Above/>", "'value' is required"),
        ("<Inverter><Drive/><Drive/></Inverter>", "not expected"),
        ("<Sequence/>", "Missing child"),
        ("<Drive><Drive/></Drive>", "not expected"),
        ("<Spin/>", "not expected"),
    ],
)
def test_the_schema_refuses_mistakes(xml, sign, output):
    (complaint,) = complaints(
        output("schema", "--no-nav2", *PLUGIN), etree.fromstring(document(xml))
    )
    assert sign in complaint


def test_the_schema_takes_keys_and_long_forms_and_explains_ports(output):
    xml = '<RunOnce then_skip="{k}" _skipIf="a"><Action ID="Drive"> </Action></RunOnce>'
    schema = output("schema", *PLUGIN)
    assert complaints(schema, etree.fromstring(document(xml))) == []
    assert "the result if it is false (input, Status, default FAILURE)" in "".join(
        schema.itertext()
    )


def test_the_palette_can_leave_nav2_out(output):
    names = output("palette", "--no-nav2", "--plugin", "bt_py.nav2").xpath("//@ID")
    assert "RosAction" in names and "Spin" not in names
    assert "Spin" in output("palette").xpath("//@ID")


def test_the_palette_has_subtrees_with_their_ports(output, tmp_path):
    body = """<Sequence>
        <Script code="own := 1; count += own; _private := estop + @top; seen := 1"/>
        <Copy source="{seen}" target="{found}"/><Foreign a="{far}"/>
        <SubTree ID="Declared" speed="{pace}"/>
    </Sequence>"""
    declared = '<SubTree ID="Declared"><input_port name="speed" default="2"/></SubTree>'
    (tmp_path / "t.xml").write_text(
        document(
            '<SubTree ID="Work" seen="{s}"/>',
            extra=f"<TreeNodesModel>{declared}</TreeNodesModel>",
            Work=body,
            Declared='<Above value="{speed}"/>',
        )
    )
    feed = "{estop: {topic: e, type: std_msgs/Bool, max_age: 1.0}}"
    (tmp_path / "p.yaml").write_text(
        f"bt_executor: {{ros__parameters: {{tree_file: {tmp_path}/t.xml, topics: {feed}}}}}"
    )
    palette = output("palette", "--params", tmp_path / "p.yaml", *PLUGIN)
    ports = {port.get("name"): port.tag for port in palette.xpath("//SubTree[@ID='Work']/*")}
    assert ports == {
        "count": "inout_port",
        "seen": "output_port",
        "found": "output_port",
        "far": "input_port",
        "pace": "input_port",
    }
    assert palette.xpath("//SubTree[@ID='Declared']/input_port/@default") == ["2"]
