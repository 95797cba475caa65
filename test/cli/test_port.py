"""`bt_py port` prints a plugin that passes the check, and that cannot run until it is written."""

import pytest

from bt_py import Factory, Status, TreeError
from bt_py.cli import main
from support.community import good_trees
from support.memory_world import MemoryWorld
from support.scripted import document

MODEL = """<TreeNodesModel>
  <Condition ID="Charged" description='Is it "full"?'>
    <input_port name="level" type="double" default="0.9">from 0 to 1</input_port>
  </Condition>
  <Action ID="Dock">
    <input_port name="bays" type="std::vector&lt;unsigned int, std::allocator&lt;unsigned int&gt;&gt;"/>
    <output_port name="pose" type="geometry_msgs::msg::PoseStamped"/>
  </Action>
</TreeNodesModel></root>"""  # noqa: E501
DOCKING = '<Fallback><Charged/><Twice><Dock bays="1;2" pose="{at}" slow="true"/></Twice></Fallback>'


@pytest.fixture
def port(tmp_path, capsys):
    def call(tree, *options):
        if isinstance(tree, str):
            (tmp_path / "tree.xml").write_text(tree, encoding="utf-8")
            tree = tmp_path / "tree.xml"
        assert main(["port", str(tree), *map(str, options)]) == 0
        plugin = tmp_path / f"ported_{len(list(tmp_path.iterdir()))}.py"
        plugin.write_text(capsys.readouterr().out, encoding="utf-8")
        return tree, plugin

    return call


def factory_with(plugin):
    factory = Factory()
    factory.load_plugin(plugin)
    return factory


def test_a_class_has_the_base_ports_defaults_and_descriptions_of_its_model(port):
    _, plugin = port(document(DOCKING).replace("</root>", MODEL))
    classes = factory_with(plugin).node_classes
    bases = {name: classes[name].__base__.__name__ for name in ("Charged", "Dock", "Twice")}
    assert bases == {"Charged": "Condition", "Dock": "StatefulAction", "Twice": "Decorator"}
    level, ports = classes["Charged"].ports["level"], classes["Dock"].ports
    assert (level.type.name, level.default, level.description) == ("float", 0.9, "from 0 to 1")
    assert classes["Charged"].__doc__ == 'Is it "full"?'
    assert {name: (it.direction, it.type.name) for name, it in ports.items()} == {
        "bays": ("input", "list[int]"),
        "pose": ("output", "PoseStamped"),
        "slow": ("input", "bool"),
    }


def test_an_unwritten_class_is_refused_by_name_and_a_written_one_runs(port, capsys):
    tree, plugin = port(document("<Fallback><AlwaysFailure/><IsReady/></Fallback>"))
    assert main(["check", str(tree), "--plugin", str(plugin)]) == 0
    assert "warning: IsReady: its class has not been written" in capsys.readouterr().out
    with pytest.raises(TreeError, match="IsReady: its class has not been written"):
        factory_with(plugin).from_file(tree)
    code = plugin.read_text().replace("    unwritten = True\n", "")
    written = plugin.with_name("written.py")
    written.write_text(code.replace("raise NotImplementedError", "return True"))
    assert factory_with(written).from_file(tree).tick() is Status.SUCCESS
    assert port(tree, "--plugin", written)[1].read_text() == ""


@pytest.mark.parametrize(
    "mission", [{}, {"missions.job.type": "my/action/Job", "missions.job.tree": "Main"}]
)
def test_the_executor_stops_at_load_for_an_unwritten_class(port, tmp_path, mission):
    body = "<Fallback><AlwaysSuccess/><Dock/></Fallback>"
    _, plugin = port(document(body))
    with pytest.raises(TreeError, match="Dock: its class has not been written"):
        MemoryWorld(tmp_path).run(body, mission, plugins=[str(plugin)])


def test_any_names_give_a_plugin_that_passes_the_check(port):
    nodes = '<my-node.v2 class="1" max-speed="2.5" tick="x" int="3" b="4"/><Input/><lambda/><_x/>'
    tree, plugin = port(document(f'<Sequence>{nodes}<Gehe größe="inf" parent=""/></Sequence>'))
    assert main(["check", str(tree), "--plugin", str(plugin)]) == 0
    assert {*factory_with(plugin).node_classes["my-node.v2"].ports} > {"class", "max-speed", "tick"}


@pytest.mark.parametrize(("tree", "_"), good_trees())
def test_every_community_tree_can_be_ported(port, tree, _):
    _, plugin = port(tree)
    assert main(["check", str(tree), "--plugin", str(plugin), "--no-types"]) == 0
