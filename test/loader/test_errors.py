"""Mistakes: those that stop a load, and those that only `check` foresees."""

import pytest

from bt_py import Blackboard, Input, Status, SyncAction, TreeError
from support.loading import Above, document, factory, fed, messages, run

TWO = "<Drive/><Drive/>"
AT_LOAD = [
    (document("<Sequnce><Drive/></Sequnce>"), "unknown node; did you mean 'Sequence'"),
    (document('<Above value="1" limt="1"/>'), "unknown port 'limt'; did you mean 'limit'"),
    (document('<Above vlaue="1"/>'), "unknown port 'vlaue'; did you mean 'value'"),
    (document('<Above value="1,5"/>'), "port 'value': expected a number"),
    (document('<Repeat num_cycles="2.9x"><Drive/></Repeat>'), "expected a whole number"),
    (document('<Copy source="1" target="t"/>'), "an output needs a key in braces"),
    (document('<Script code="a :="/>'), "port 'code'"),
    (document('<Drive _while="a &&"/>'), "_while: "),
    (document('<Drive _skipif="a"/>'), "did you mean '_skipIf'"),
    (document('<Drive _on_sucess="a := 1"/>'), "did you mean '_onSuccess'"),
    (document('<Drive skipIf="a"/>'), "did you mean '_skipIf'"),
    (document('<Drive on_resume="later"/>'), "expected restart or fail"),
    (document('<AlwaysSuccess on_resume="fail"/>'), "unknown port 'on_resume'"),
    (document(f"<Inverter>{TWO}</Inverter>"), "takes exactly 1 child, but has 2"),
    (document("<Sequence/>"), "takes at least 1 child"),
    (document("<Drive><Drive/></Drive>"), "takes no children"),
    (document("<Action/>"), "needs an ID"),
    (document("<SubTree/>"), "needs an ID"),
    (document(TWO), "put them in a Sequence"),
    (document(""), "takes exactly 1 child, but has 0"),
    (document("<Drive/>", version=5), "BTCPP_format must be 3 or 4"),
    (document("<Drive/>", extra="<Drive/>"), "cannot stand directly in <root>"),
    (document("<Drive/>", extra='<BehaviorTree ID="Main"><Drive/></BehaviorTree>'), "already used"),
    (document("<Drive/>").replace("to_execute", "to_exectue"), "'main_tree_to_execute'"),
    (document("<Drive/>").replace('ID="Main"', 'ID="Mian"'), "did you mean 'Mian'"),
    (document('<SubTree ID="Dok"/>', Dock="<Drive/>"), "did you mean 'Dock'"),
    (document('<SubTree ID="A"><Drive/></SubTree>', A="<Drive/>"), "takes no children"),
    (document('<SubTree ID="A" autoremap="true"/>', A="<Drive/>"), "did you mean '_autoremap'"),
    (document('<SubTree ID="A" _autoremap="yes"/>', A="<Drive/>"), "expected true or false"),
    (document('<SubTree ID="A"/>', A='<SubTree ID="Main"/>'), "Main -> A -> Main"),
    (document("<Drive/>", Unused="<Nope/>"), "unknown node"),
    (document(f"<SequenceStar>{TWO}</SequenceStar>"), "SequenceWithMemory"),
    (document(f'<Parallel success_threshold="1">{TWO}</Parallel>'), "calls it 'success_count'"),
]


@pytest.mark.parametrize(("xml", "message"), AT_LOAD)
def test_a_mistake_stops_the_load_and_is_the_one_error_of_check(xml, message):
    with pytest.raises(TreeError) as raised:
        factory().from_text(xml)
    assert message in str(raised.value)
    assert (raised.value.file, raised.value.line) == ("<text>", 1)
    (found,) = messages(xml, "error")
    assert message in found


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<IfThenElse><Drive/></IfThenElse>", "takes 2 to 3 children"),
        (f'<Parallel success_count="3">{TWO}</Parallel>', "more than its children"),
        ("<Above/>", "the port 'value' is required"),
    ],
)
def test_check_foresees_what_a_tick_would_raise(body, message):
    (found,) = messages(document(body), "error")
    assert message in found
    tree = factory().from_text(document(body))
    with pytest.raises(TreeError):
        tree.tick()


def test_one_pass_finds_everything_and_a_load_counts_the_rest():
    xml = document('<Sequence>\n<Nope/>\n<Above value="x"/>\n<Inverter/></Sequence>')
    problems = factory().check_text(xml)
    assert [(each.line, each.severity) for each in problems] == [(n, "error") for n in (2, 3, 4)]
    assert str(problems[0]).startswith("<text>:2: error: Nope: unknown node")
    with pytest.raises(TreeError, match="2 more errors") as raised:
        factory().from_text(xml)
    assert (raised.value.line, raised.value.node) == (2, "Nope")


def test_editor_attributes_are_ignored():
    extras = '_description="d" _uid="3" _collapsed="true" _fullpath="" _x="1" _note="n"'
    assert run(document(f"<AlwaysSuccess {extras}/>"))[0] is Status.SUCCESS


@pytest.mark.parametrize(
    "xml",
    [
        document('<Script code="battery := 1"/>'),
        document('<Drive _onHalted="battery = 1"/>'),
        document('<Copy source="1" target="{battery}"/>'),
        document('<SetBlackboard output_key="battery" value="1"/>'),
        document('<UnsetBlackboard key="battery"/>'),
        document('<SubTree ID="A"/>', A='<Script code="battery := 1"/>'),
        document('<SubTree ID="A"/>', A='<Script code="@battery := 1"/>'),
        document('<SubTree ID="A" b="{battery}"/>', A='<Script code="b := 1"/>'),
        document('<SubTree ID="A" battery="1"/>', A="<Drive/>"),
    ],
)
def test_a_fed_key_cannot_be_written(xml):
    (found,) = messages(xml, "error", blackboard=fed("battery"))
    assert "fed by" in found
    with pytest.raises(TreeError, match="fed by"):
        factory().from_text(xml, blackboard=fed("battery"))
    assert not messages(xml, "error")


def test_a_port_that_needs_a_feed_is_checked_only_when_the_feeds_are_known():
    xml = document('<IsDataFresh key="scna"/>')
    assert factory().check_text(xml) == []
    (found,) = factory().check_text(xml, blackboard=fed("scan"))
    assert "no topic feeds 'scna'" in found.message and "did you mean 'scan'" in found.message


def test_checking_leaves_the_blackboard_alone():
    board = fed("scan")
    factory().check_text(document('<Script code="a := b"/>'), blackboard=board)
    assert list(board.entries) == ["scan"]


def test_a_fault_in_a_users_port_type_is_an_error_with_its_place():
    class Pose:
        @staticmethod
        def from_text(text):
            return text.split(";")[2]

    class Go(SyncAction):
        pose = Input(Pose)

    made = factory()
    made.register(Go)
    with pytest.raises(TreeError, match=r":1: Go: port 'pose': IndexError"):
        made.from_text(document('<Go pose="1;2"/>'))


def test_a_message_stays_on_one_line():
    (problem,) = factory().check_text(document('<Nope name="a\nb&#x9b;"/>'))
    assert str(problem).isprintable()


class TestUndeclaredNodes:
    def test_they_may_have_children_and_any_ports_but_their_scripts_are_checked(self):
        xml = document(
            '<Mine a="1"><SubTree ID="Elsewhere"/><Sleep msec="x" /><B _post="("/></Mine>'
        )
        found = messages(xml, "error", allow_unknown=True)
        assert [message.split(":")[0] for message in found] == ["Sleep", "B"]

    def test_an_assumed_class_yields_to_a_projects_own_node_but_catches_a_slip(self):
        options = {"allow_unknown": True, "assumed": {"Higher": Above}}
        assert not messages(document('<Higher sensor="sonar"/>'), "error", **options)
        assert messages(document('<Higher value="1" limitt="1"/>'), "error", **options)
        own_sleep = document('<Sleep seconds="1"/>', version=None)
        assert not messages(own_sleep, "error", allow_unknown=True)


class TestPalettes:
    MODELS = """<TreeNodesModel>
      <Action ID="Go"><input_port name="speed" type="double">m/s & more</input_port></Action>
      <Control ID="RoundRobin"><input_port name="newer"/></Control>
      <Decorator ID="RateController"/>
      <Action ID="Above"><input_port name="stale"/></Action>
    </TreeNodesModel>"""

    @pytest.fixture
    def errors(self, tmp_path):
        (tmp_path / "p.xml").write_text(f"<root>{self.MODELS}</root>")
        options = {"models": [tmp_path / "p.xml"], "assumed": {"Go": Above}}
        return lambda body: messages(document(body), "error", **options)

    def test_a_declared_node_is_checked(self, errors):
        assert not errors('<Go speed="1"/>')
        assert "expected a number" in errors('<Go speed="fast"/>')[0]
        assert "did you mean 'speed'" in errors('<Go sped="1"/>')[0]
        assert "takes no children" in errors("<Go><Go/></Go>")[0]

    def test_declaring_a_built_in_node_causes_no_false_error(self, errors):
        assert not errors('<RoundRobin newer="1" wrap_around="true"><Go/></RoundRobin>')
        assert not errors('<RateController hz="1"><Go/></RateController>')

    def test_a_registered_class_outranks_a_declaration(self, errors):
        assert errors('<Above value="1" stale="1"/>')

    def test_the_files_own_model_declares_nodes_but_only_warns(self):
        xml = document('<Go newer="1"/>', extra=self.MODELS)
        assert [problem.severity for problem in factory().check_text(xml)] == ["warning"]
        with pytest.raises(TreeError, match="unknown node"):
            factory().from_text(xml)


@pytest.mark.parametrize(
    "body",
    [
        '<Above value="1" nope="1"/>',
        '<Above value="high"/>',
        "<Above/>",
        '<Script code="a :="/>',
        '<Drive _skipif="a"/>',
        '<SubTree ID="Rest" ms="soon"/>',
    ],
)
def test_a_mistake_in_a_port_is_a_warning_if_its_tree_is_never_called(body):
    xml, heard = document("<AlwaysSuccess/>", Spare=body, Rest='<Sleep msec="{ms}"/>'), []
    assert factory().from_text(xml, warn=heard.append).tick() is Status.SUCCESS
    assert any("never calls" in each.message for each in heard)
    assert heard == factory().check_text(xml, blackboard=Blackboard())
    assert len(messages(xml, "error", main_tree="Spare")) == 1


class TestValuesThatAreKnownAtLoad:
    REST = '<Sleep msec="{ms}"/>'

    @pytest.mark.parametrize(
        ("main", "values", "origin"),
        [
            ('<SubTree ID="Rest" ms="soon"/>', {}, "the SubTree on line 1"),
            ('<SubTree ID="Rest" ms="-1"/>', {}, "the SubTree on line 1"),
            ('<SubTree ID="Outer" pause="soon"/>', {}, "the SubTree on line 1"),
            ('<SubTree ID="Outer" _autoremap="true"/>', {"pause": 0.5}, "blackboard.pause"),
            (REST, {"ms": "soon"}, "blackboard.ms"),
            ('<Script code="{c}"/>', {"c": "a :="}, "blackboard.c"),
            ('<Parallel success_count="{n}"><Drive/></Parallel>', {"n": 2}, "blackboard.n"),
        ],
    )
    def test_one_that_does_not_fit_its_port_is_an_error(self, main, values, origin):
        xml = document(main, Rest=self.REST, Outer='<SubTree ID="Rest" ms="{pause}"/>')
        board = Blackboard()
        board.update(values)
        (found,) = messages(xml, "error", blackboard=board)
        assert f"from {origin}: " in found
        with pytest.raises(TreeError, match=origin):
            factory().from_text(xml, blackboard=board, strict=True)
        with pytest.raises(TreeError):
            factory().from_text(xml, blackboard=board).tick()

    def test_so_is_a_feeds_if_stale(self):
        (found,) = messages(document(self.REST), "error", blackboard=fed(ms="soon"))
        assert "from topics.ms.if_stale" in found

    def test_one_that_the_tree_overwrites_may_be_a_placeholder(self):
        inner = f'<Sequence><Copy source="5" target="{{ms}}"/>{self.REST}</Sequence>'
        assert factory().check_text(document('<SubTree ID="A" ms="soon"/>', A=inner)) == []
