"""Registering nodes, plugins, and what a caller can put into a load."""

import sys
from enum import Enum
from xml.etree import ElementTree

import pytest

from bt_py import Factory, Input, Status, SyncAction, TreeError
from bt_py.loader import outline_file, palette
from support.loading import Above, Copy, Drive, document, factory, fed

NODE = """from bt_py import Status, SyncAction
class {}(SyncAction):
    def tick(self):
        return Status.SUCCESS
"""


class Gear(Enum):
    LOW = 1
    HIGH = 2


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    yield write
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


def added(made):
    return made.node_classes.keys() - Factory().node_classes.keys()


@pytest.mark.parametrize("id", ["Log", "RosPublish", "RecoveryNode", "Spin"])
@pytest.mark.parametrize("plugin_comes_first", [True, False])
def test_a_projects_own_node_wins_over_one_that_comes_with_bt_py(id, plugin_comes_first):
    made = Factory()
    steps = [lambda: made.load_plugin("bt_py.ros"), lambda: made.load_plugin("bt_py.nav2")]
    steps.insert(0 if plugin_comes_first else 2, lambda: made.register(Drive, id))
    for step in steps:
        step()
    assert made.node_classes[id] is Drive


@pytest.mark.parametrize("package", ["bt_py.ros", "bt_py.nav2"])
def test_an_imported_register_does_not_hide_a_plugins_nodes(package, tmp_path):
    plugin = tmp_path / "starred.py"
    plugin.write_text(f"import bt_py\nfrom {package} import *\nclass Beep(bt_py.SyncAction): ...")
    made = Factory()
    made.load_plugin(plugin)
    assert "Beep" in added(made)


def test_an_id_belongs_to_one_class():
    made = Factory()
    made.register(Above, "Higher")
    made.register(Above, "Higher")
    assert added(made) == {"Higher"}
    with pytest.raises(TreeError, match="belongs to support.loading.Above"):
        made.register(Drive, "Higher")
    with pytest.raises(TreeError, match="belongs to a built-in node"):
        made.register(Drive, "Sequence")
    with pytest.raises(TreeError, match="not a node class"):
        made.register(len)


def test_enum_names_reach_scripts_and_ports():
    made = factory()
    made.register_enum(Gear)
    xml = document('<Above value="HIGH" limit="LOW" _onSuccess="gear := HIGH"/>')
    tree = made.from_text(xml)
    assert (tree.tick(), tree.blackboard["gear"]) == (Status.SUCCESS, 2)
    with pytest.raises(TreeError, match="LOW is 1 already"):
        made.register_enum(Enum("Level", {"LOW": 0}))


def test_the_caller_supplies_blackboard_host_and_substitutes():
    board, host = fed("scan"), object()
    always = Factory().node_classes["AlwaysSuccess"]
    tree = factory().from_text(
        document("<Sequence><Drive/></Sequence>"),
        blackboard=board,
        host=host,
        substitute=lambda spec, cls: always if spec.id == "Drive" else cls,
    )
    assert tree.blackboard is board and tree.context.host is host
    assert tree.tick() is Status.SUCCESS


def test_a_plugin_gives_the_public_classes_that_it_defines(plugin):
    plugin("beside.py", NODE.format("Imported"))
    path = plugin("own.py", "from beside import *\n" + NODE.format("A") + NODE.format("_B"))
    made = Factory()
    made.load_plugin(path)
    made.load_plugin(path)
    made.load_plugin("own")
    assert added(made) == {"A"}


def test_a_plugin_may_list_its_classes_or_register_them_itself(plugin):
    made = Factory()
    made.load_plugin(plugin("a/json.py", NODE.format("A") + NODE.format("B") + "__all__ = ['A']"))
    made.load_plugin(plugin("b/json.py", NODE.format("C") + "def register(f): f.register(C, 'D')"))
    assert added(made) == {"A", "D"}
    assert hasattr(sys.modules["json"], "loads")


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("x = 1\ndef f(:", 2, "SyntaxError"),
        ("\nimport not_installed", 2, "not_installed"),
        ("import json\n\njson.loads('')", 3, "JSONDecodeError"),
        ("import ast\n\nast.parse('(', 'settings')", 3, "SyntaxError"),
        ("import asyncio\nraise asyncio.CancelledError", 2, "CancelledError"),
        ("import sys\nsys.exit(3)", 2, "SystemExit"),
        ("def register(factory):\n    factory.register(1)", 2, "not a node class"),
        ("import bt_py\nclass A(bt_py.Node):\n    name = bt_py.Input(str)", 2, "port called"),
        ("import bt_py\nclass Sleep(bt_py.SyncAction): ...", 2, "built-in"),
        ("x = 1", 0, "defines no node class"),
    ],
)
def test_a_fault_in_a_plugin_is_one_error_with_its_line(plugin, text, line, message):
    path = plugin("faulty.py", text)
    with pytest.raises(TreeError, match=message) as raised:
        Factory().load_plugin(path)
    assert (raised.value.file, raised.value.line) == (str(path), line)


def test_a_path_may_start_at_the_home_folder(plugin, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    plugin("at_home.py", NODE.format("A"))
    plugin("tree.xml", document("<A/>"))
    made = Factory()
    made.load_plugin("~/at_home.py")
    assert made.from_file("~/tree.xml").tick() is Status.SUCCESS


def test_a_fault_in_a_package_is_placed_in_the_module_that_has_it(plugin, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    plugin("my_robot/__init__.py", "from my_robot import nodes")
    path = plugin("my_robot/nodes.py", "import json\n\njson.loads('{')")
    with pytest.raises(TreeError, match="JSONDecodeError") as raised:
        Factory().load_plugin("my_robot")
    assert (raised.value.file, raised.value.line) == (str(path), 3)


@pytest.mark.parametrize("name", ["no_such_module", "no/such.py"])
def test_a_missing_plugin(name):
    with pytest.raises(TreeError, match=f"{name}: cannot load the plugin: there is no such"):
        Factory().load_plugin(name)


def test_an_outline_needs_no_classes_and_matches_the_built_tree():
    xml = document(
        '<Sequence><SubTree ID="A"/><Condition ID="Above" value="1"/></Sequence>', A="<Drive/>"
    )
    outline = outline_file(xml)
    assert outline.kinds == {
        "Sequence": "Control",
        "SubTree": "SubTree",
        "Drive": "Action",
        "Above": "Condition",
    }
    classes = factory().node_classes
    assert outline_file(xml, classes=classes).root == factory().from_text(xml).root.spec


def test_a_palette_has_each_ports_direction_type_default_and_description():
    class Shift(SyncAction):
        gear = Input(Gear, default=Gear.LOW, description="<up> & down")
        steps = Input(list[float], default=[1.0, 2.0])

    models = ElementTree.fromstring(palette({"Shift": Shift, "Copy": Copy}))[0]
    assert [(model.tag, model.get("ID")) for model in models] == [
        ("Action", "Copy"),
        ("Action", "Shift"),
    ]
    assert [port.tag for port in models[0]] == ["input_port", "output_port"]
    gear, steps = models[1]
    assert (gear.get("default"), gear.text) == ("LOW", "<up> & down")
    assert (steps.get("type"), steps.get("default")) == ("std::vector<double>", "1.0;2.0")


def test_with_warn_a_load_lists_every_error_that_check_finds():
    xml = document("<Sequence>\n<Sleep/>\n<IfThenElse><AlwaysSuccess/></IfThenElse></Sequence>")
    errors = [str(each) for each in Factory().check_text(xml) if each.severity == "error"]
    with pytest.raises(TreeError) as raised:
        Factory().from_text(xml, warn=print)
    assert len(errors) == 2 and str(raised.value).splitlines() == errors


def test_with_warn_a_load_passes_on_the_warnings_and_builds():
    xml, heard = document('<ForceSuccess><ScriptCondition code="false"/></ForceSuccess>'), []
    tree = Factory().from_text(xml, warn=heard.append)
    assert heard and heard == Factory().check_text(xml)
    assert tree.tick() is Status.SUCCESS
