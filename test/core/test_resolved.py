"""The resolved tree agrees with the tree that is built."""

from bt_py import Blackboard, Factory, Input, Output, Status, SyncAction
from bt_py.core.data.blackboard import MISSING
from bt_py.core.resolved import ResolvedTree, port_value
from bt_py.core.selection import Selector


class Move(SyncAction):
    action_name = Input(str, default="dock")
    speed = Input(float, default="0.5")
    careful = Input(bool, default=False)
    reached = Output(str, default="{place}")

    def tick(self):
        return Status.SUCCESS


TREE = """
<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <Sequence>
      <AlwaysSuccess name="dock" _skipIf="done" _onSuccess="count += 1"/>
      <SubTree ID="Go" place="{here}"/>
      <SubTree ID="Go" place="{there}"/>
      <Move action_name="other" speed="{speed}" careful="True"/>
    </Sequence>
  </BehaviorTree>
  <BehaviorTree ID="Go"><Move/></BehaviorTree>
</root>"""


def both():
    factory = Factory()
    factory.register(Move)
    tree = factory.from_text(TREE)
    return tree, ResolvedTree(tree.root.spec, Blackboard(), {})


def test_uids_and_paths_are_those_of_the_built_tree():
    tree, resolved = both()
    built = [(node.uid, node.node_path) for node in tree.nodes]
    assert [(node.uid, node.node_path) for node in resolved.root.downwards()] == built


def test_keys_are_followed_through_defaults_conditions_and_subtrees():
    nodes = both()[1].nodes
    assert [[entry.key for entry in node.writes()] for node in nodes] == [
        *([], ["count"], [], ["here"], [], ["there"], ["place"])
    ]
    assert [entry.key for entry in nodes[1].reads()] == ["done", "count"]


def test_a_port_has_its_constant_or_its_default():
    nodes = both()[1].nodes
    assert [port_value(nodes[3].spec, name) for name in ("speed", "careful")] == [0.5, False]
    assert [port_value(nodes[6].spec, name) for name in ("speed", "careful")] == [MISSING, True]


def test_a_name_means_every_kind_of_match():
    tree, resolved = both()
    for nodes in (tree.nodes, resolved.nodes):
        assert [node.uid for node in Selector(nodes).matches("dock")] == [2, 4, 6]
