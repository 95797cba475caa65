"""What is exported to XML means the same when it is read back."""

import random
from pathlib import Path

import pytest

from bt_py import Factory, Input, Status, SyncAction, TreeError
from bt_py import build as bt
from bt_py.cli.common import robot_nodes
from bt_py.loader import outline_file
from support.loading import Copy, document
from support.shared import shared

TEXTS = ["", " ", "a b", "007", "a;b", "<&>\"'", "é\n\t\r", "&amp;", "-->", "${x}", "json:1"]
heard = []


class Note(SyncAction):
    text = Input(str, default="none")
    number = Input(float, default=0.0)
    words = Input(list[str], default=None)
    table = Input(dict, default=None)
    mode = Input(Status, default=None)
    flag = Input(bool, default=False)

    def tick(self):
        heard.append([self.name, *(getattr(self, name) for name in self.ports)])
        return Status.SUCCESS if self.flag else Status.FAILURE


def random_part(rng, depth, trees):
    choice = rng.randrange(5) if depth else 0
    if choice == 0:
        ports = {
            "name": rng.choice(TEXTS),
            "text": rng.choice([*TEXTS, 5, "{@word}"]),
            "number": rng.choice([rng.random(), 3, -1e300, float("inf"), bt.Key("@n")]),
            "words": rng.sample(TEXTS, rng.randrange(3)),
            "table": {rng.choice(TEXTS): [1, None, {"a": True}]},
            "mode": rng.choice(list(Status)),
            "flag": rng.random() < 0.6,
            "_skipIf": "@n < 2 && @n > 9",
        }
        return bt.node(Note, **dict(rng.sample(sorted(ports.items()), rng.randrange(9))))
    children = [random_part(rng, depth - 1, trees) for _ in range(rng.randint(1, 3))]
    if choice == 1:
        trees.append(bt.tree(f"T <{len(trees)}>", children[0]))
        return bt.SubTree(rng.choice(trees), a=1.5, b="word", c="{n}", _autoremap=depth > 2)
    if choice == 2:
        return bt.RetryUntilSuccessful(children[0], num_attempts=rng.randint(1, 2))
    return rng.choice([bt.Sequence, bt.Fallback, bt.ParallelAll])(*children)


def behaviour(tree):
    heard.clear()
    tree.blackboard.update(word="hello", n=4)
    return [tree.tick() for _ in range(5)], [node.node_path for node in tree.nodes], list(heard)


@pytest.mark.parametrize("seed", range(60))
def test_a_random_tree_behaves_as_its_xml_does(seed):
    part, factory = random_part(random.Random(seed), 4, []), Factory()
    factory.register(Note)
    xml = bt.to_xml(part)
    assert behaviour(factory.from_text(xml)) == behaviour(factory.from_python(part))


@pytest.mark.parametrize(
    ("part", "sign"),
    [
        (bt.condition(lambda: True), "a function has no XML form"),
        (bt.node(Copy, source=3), "port 'source': 3 has no XML form"),
        (bt.node(Copy, source=Path("a")), "port 'source'"),
        (bt.node(Note, text="="), "port 'text'"),
        (bt.node(Note, text=bt.Constant("{a}")), "port 'text'"),
        (bt.node(Note, text="\0"), "XML lacks such characters"),
        (bt.node(Note, number=float("nan")), "port 'number'"),
        (bt.node(Note, table={1: 2}), "port 'table'"),
        (bt.SubTree(bt.tree("A", Note), bay="007"), "port 'bay'"),
        (bt.RosPublish(topic_name="a", type="b/C", msg=object()), "port 'msg'"),
    ],
)
def test_a_part_with_no_xml_form_is_named(part, sign):
    with pytest.raises(TreeError) as caught:
        bt.to_xml(bt.Sequence(bt.AlwaysSuccess(), part))
    assert f"{__file__}:{part.line}: " in str(caught.value) and sign in str(caught.value)
    assert len(caught.value.problems) == 1


def test_format_3_is_converted_where_format_4_can_say_it(tmp_path):
    file = tmp_path / "old.xml"
    file.write_text(document('<SubTree ID="A" p="k"/>', version=3, A="<AlwaysSuccess/>"))
    assert '<SubTree ID="A" p="{k}" />' in Factory().export(file)
    file.write_text(document("<SequenceStar><AlwaysSuccess/></SequenceStar>", version=3))
    exported = Factory().export(file)
    assert "<SequenceWithMemory " in exported and "<SequenceStar" not in exported
    assert Factory().from_text(exported, strict=True).root.spec.id == "SequenceStar"
    file.write_text(exported)
    assert Factory().export(file) == exported
    check = '<BlackboardCheckInt value_A="1" value_B="1"><AlwaysSuccess/></BlackboardCheckInt>'
    file.write_text(document(check, version=3))
    with pytest.raises(TreeError, match="no form in format 4"):
        Factory().export(file)


def shape(spec):
    # The original's <TreeNodesModel> may tell that an empty attribute is a port left out.
    attributes = {name: text for name, text in spec.as_attributes().items() if text}
    attributes.pop("_sequenceStar", None)
    return spec.id, attributes, [shape(child) for child in spec.children]


def test_the_corpus_comes_back_the_same():
    exported, refusals = 0, []
    for file in sorted(shared("corpus").rglob("*.xml")):
        try:
            original = outline_file(file, classes=robot_nodes())
        except TreeError:  # a palette, a library, or the broken one
            continue
        try:
            xml = Factory().export(file, assumed=robot_nodes())
        except TreeError as error:
            refusals += [str(each) for each in error.problems if each.severity == "error"]
            continue
        assert shape(outline_file(xml, classes=robot_nodes()).root) == shape(original.root), file
        exported += 1
    assert [each for each in refusals if "format 4" not in each] == []
    assert exported > 60
