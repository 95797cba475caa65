"""Whatever the input, the outcome is a tree or a TreeError."""

import random
import re

import pytest

from bt_py import Status, TreeError
from bt_py.loader import limits, outline_file
from bt_py.loader.problems import MAX_PROBLEMS
from support.loading import document, factory, fed


def nested(depth):
    return "<Inverter>" * (depth - 1) + "<Drive/>" + "</Inverter>" * (depth - 1)


def calls(depth, width=1):
    def body(level):
        call = f'<SubTree ID="T{level + 1}"/>'
        return call if width == 1 else f"<Sequence>{call * width}</Sequence>"

    trees = {f"T{level}": body(level) for level in range(1, depth)}
    return document(body(0), **trees, **{f"T{depth}": "<Drive/>"})


@pytest.mark.parametrize("xml", [document(nested(limits.MAX_DEPTH)), calls(limits.MAX_DEPTH - 1)])
def test_the_deepest_tree_loads_checks_and_ticks(xml):
    assert factory().check_text(xml, blackboard=fed("scan")) == []
    tree = factory().from_text(xml)
    assert tree.tick() is Status.RUNNING
    tree.halt()


REFUSED = {
    "one level too deep": (lambda: document(nested(limits.MAX_DEPTH + 1)), "too deep"),
    "far too deep": (lambda: document(nested(20_000)), "too deep"),
    "a chain of calls": (lambda: calls(3000), "too deep"),
    "a deep tree called again from deeper": (
        lambda: document(
            '<Sequence><SubTree ID="A"/><SubTree ID="B"/></Sequence>',
            A=nested(limits.MAX_DEPTH - 2),
            B='<SubTree ID="A"/>',
        ),
        "too deep",
    ),
    "calls that multiply": (lambda: calls(40, width=10), "too large"),
    "text that multiplies": (
        lambda: calls(4, width=10).replace("<Drive/>", f'<Drive name="{"n" * 4000}"/>'),
        "too large",
    ),
    "too much text": (lambda: " " * (limits.MAX_CHARACTERS + 1), "too large"),
    "unclosed comments": (lambda: "<!--" * 100_000, "bad XML"),
    "unclosed values": (lambda: '<a b="' * 100_001, "bad XML"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_past_a_limit_is_refused(case):
    make, message = REFUSED[case]
    with pytest.raises(TreeError, match=message):
        factory().from_text(make())


def test_a_long_chain_of_includes_is_refused(tmp_path):
    for n in range(limits.MAX_INCLUDE_DEPTH + 2):
        (tmp_path / f"{n}.xml").write_text(f'<root><include path="{n + 1}.xml"/></root>')
    with pytest.raises(TreeError, match="too many includes"):
        factory().from_file(tmp_path / "0.xml")


def test_a_flood_of_mistakes_is_cut_short():
    nodes = "".join(f"<Unknown{n}/>" for n in range(5000))
    problems = factory().check_text(document(f"<Sequence>{nodes}</Sequence>"))
    assert len(problems) == MAX_PROBLEMS + 1
    assert "stopped after" in problems[-1].message


SEED_TREES = [
    document(
        """<ReactiveSequence name="top"><IsDataFresh key="scan"/>
        <Fallback><Above value="{scan}" _skipIf="a < 1 && b"/><Script code="a := 'x'"/></Fallback>
        <Switch2 variable="{a}" case_1="1" case_2="2"><Drive/><Sleep msec="5"/>
        <SubTree ID="A" k="3" _autoremap="true"/></Switch2><!-- remark --></ReactiveSequence>""",
        extra="""<TreeNodesModel><SubTree ID="A"><input_port name="j" default="{a}"/></SubTree>
        <Action ID="Go"><output_port name="o" type="int"/></Action></TreeNodesModel>""",
        A='<ForceSuccess><LoopInt queue="1;2" value="{=}"><Drive/></LoopInt></ForceSuccess>',
    ),
    document(
        """<SequenceStar><Action ID="Copy" source="${a}" target="b"/><SubTree ID="A" k="b"/>
        <Parallel success_threshold="1"><SubTreePlus ID="A" __autoremap="1"/></Parallel>
        <SubTree ID="A" __shared_blackboard="true"/></SequenceStar>""",
        version=None,
        A='<BlackboardCheckInt value_A="{k}" value_B="1"><Drive/></BlackboardCheckInt>',
    ),
]
VALUES = ["", " ", "{}", "{@}", "{=}", "=", "-1", "inf", "1e999", "9" * 5000, "Main", "A", "json:["]
NOISE = ["<", ">", "&", '"', "\0", "\ud800", "&#0;", "<!--", "<![CDATA[", '<include path="x"/>']


def mutate(text, rng):
    pattern, extra = rng.choice(
        [(r'(?<==")[^"]*', VALUES)] * 3
        + [(r"<[^<>]*/>", [""]), (r' \w+="[^"]*"', [""]), (r"\w+(?==)", ["ID", "_while"])] * 2
        + [(r"(?<=<)\w+(?=[^<>]*/>)", [*factory().node_classes, "Go", "Action"])] * 2
        + [(r"(?s).", NOISE)]
    )
    found = list(re.finditer(pattern, text))
    place = rng.choice(found)
    return text[: place.start()] + rng.choice([rng.choice(found)[0], *extra]) + text[place.end() :]


def loads(made, text):
    """Tell whether the text loads. If it does not, check must have found an error too."""
    errors = [p for p in made.check_text(text, blackboard=fed("scan")) if p.severity == "error"]
    made.check_text(text, allow_unknown=True)
    try:
        tree = made.from_text(text, blackboard=fed("scan"))
    except TreeError as error:
        is_library, only_declared = "no tree to run" in error.message, error.node.startswith("Go")
    else:
        assert outline_file(text).root.id == tree.root.spec.id
        return True
    assert errors or is_library or only_declared, text
    return False


@pytest.mark.parametrize("seed", range(3))
def test_fuzzing(seed):
    rng, made, outcomes = random.Random(seed), factory(), set()
    for _ in range(500):
        text = rng.choice(SEED_TREES)
        for _ in range(rng.randint(1, 3)):
            text = mutate(text, rng)
        outcomes.add(loads(made, text))
    assert outcomes == {True, False}
