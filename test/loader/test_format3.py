"""Format 3, and files that do not say which format they are."""

import pytest

from bt_py import Status, TreeError
from support.loading import document, factory, messages, run

S, F, R = Status.SUCCESS, Status.FAILURE, Status.RUNNING
YES, NO = "<AlwaysSuccess/>", "<AlwaysFailure/>"
COPY = '<Copy source="{a}" target="{b}"/>'


@pytest.mark.parametrize("version", [3, None])
@pytest.mark.parametrize(
    ("body", "status"),
    [
        (f"<SequenceStar>{YES}{YES}</SequenceStar>", S),
        (f"<FallbackStar>{NO}{YES}</FallbackStar>", S),
        (f'<RetryUntilSuccesful num_attempts="1">{NO}</RetryUntilSuccesful>', F),
        (f'<Parallel success_threshold="1">{YES}<Drive/></Parallel>', S),
        (f'<Parallel success_threshold="1">{NO}<Drive/></Parallel>', F),
        (f'<Parallel success_threshold="1" failure_threshold="2">{NO}<Drive/></Parallel>', R),
        (f'<Control ID="Parallel" threshold="1">{NO}<Drive/></Control>', R),
        ('<Above value="${one}"/>', S),
        ('<Above value="1" limit=""/>', S),
        ('<Above value="1" limit="="/>', F),
        ('<Action ID="Yes"/>', S),
        ("<Yes/>", S),
    ],
)
def test_old_spellings(body, status, version):
    xml = document(body, version, Yes=YES)
    assert run(xml, one=1, limit=2)[0] is status
    assert factory().check_text(xml) == []


def test_an_output_may_name_its_key_without_braces():
    assert run(document('<Copy source="1" target="t"/>', 3))[1] == {"t": "1"}


def test_sequence_star_resumes_after_a_failure_but_not_after_a_halt():
    body = '<SequenceStar><Script code="n += 1"/><Above value="{v}"/><Drive/></SequenceStar>'
    tree = factory().from_text(document(body, 3))
    tree.blackboard.update(n=0, v=0)
    assert [tree.tick(), tree.tick()] == [F, F]
    tree.blackboard["v"] = 1
    assert (tree.tick(), tree.blackboard["n"]) == (R, 1)
    tree.halt()
    assert (tree.tick(), tree.blackboard["n"]) == (R, 2)


@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [("Int", "7", "7"), ("Double", 0.1 + 0.2, "0.3"), ("String", "a", "a"), ("Bool", 1, "true")],
)
def test_a_blackboard_check_is_rechecked_and_an_unset_key_is_a_mismatch(kind, value, text):
    tag = f"BlackboardCheck{kind}"
    body = f'<{tag} value_A="{{k}}" value_B="{text}" return_on_mismatch="SUCCESS"><Drive/></{tag}>'
    tree = factory().from_text(document(body, 3))
    assert tree.tick() is S
    tree.blackboard["k"] = value
    assert tree.tick() is R
    tree.blackboard["k"] = 0
    assert tree.tick() is S
    assert tree.root.child.status is Status.IDLE


@pytest.mark.parametrize(
    ("call", "written"),
    [
        ('<SubTree ID="A" a="x" b="y"/>', {"y": 1}),
        ('<SubTree ID="A" a="4.0" b="y" unset="" __shared_blackboard="false"/>', {"y": 4}),
        ('<SubTree ID="A" __shared_blackboard="true"/>', {"b": 2}),
        ('<SubTreePlus ID="A" a="007" b="{y}"/>', {"y": "007"}),
        ('<SubTreePlus ID="A" a="{x}" __autoremap="1"/>', {"b": 1}),
    ],
)
def test_remapping(call, written):
    before = {"x": 1, "a": 2, "4.0": 4}
    assert run(document(call, 3, A=COPY), **before) == (S, {**before, **written})


def test_a_shared_blackboard_shares_keys_with_an_underscore_too():
    call = '<SubTree ID="A" __shared_blackboard="true"/>'
    assert run(document(call, 3, A='<Copy source="1" target="{_k}"/>'))[1] == {"_k": "1"}


def test_a_groot_model_gives_no_defaults():
    model = """<TreeNodesModel><SubTree ID="A"><input_port name="a" default="5"/>
        <input_port name="__shared_blackboard" default="false"/></SubTree></TreeNodesModel>"""
    xml = document('<SubTree ID="A" __shared_blackboard="false"/>', None, model, A=COPY)
    with pytest.raises(TreeError, match="'a', which has no value"):
        run(xml)


class TestAWordPassedToASubtreeWithNoFormatNamed:
    @staticmethod
    def tree(beside, word="x"):
        main = f'<Sequence>{beside}<SubTree ID="A" a="{word}"/></Sequence>'
        return document(main, None, A='<Copy source="{a}" target="{@b}"/>')

    @pytest.mark.parametrize(
        ("beside", "value"),
        [(f"<SequenceStar>{YES}</SequenceStar>", 1), ('<Script code="c := 1"/>', "x")],
    )
    def test_the_rest_of_the_file_settles_it(self, beside, value):
        assert run(self.tree(beside), x=1)[1]["b"] == value
        assert factory().check_text(self.tree(beside)) == []

    def test_a_key_of_that_name_means_format_3_and_check_says_so(self):
        xml = self.tree('<SetBlackboard output_key="x" value="here"/>')
        assert run(xml)[1]["b"] == "here"
        assert "read as format 3" in messages(xml, "warning")[0]

    def test_otherwise_the_file_must_say(self):
        with pytest.raises(TreeError, match='write BTCPP_format="3" or "4"'):
            run(self.tree(""))

    def test_what_cannot_be_meant_as_a_key_is_a_constant(self):
        assert run(self.tree("", word="2.5"))[1]["b"] == 2.5


@pytest.mark.parametrize("version", [3, None])
def test_an_id_on_any_node_is_a_label(version):
    body = '<Sequence ID="Label"><AlwaysSuccess ID="Other" name="own"/></Sequence>'
    tree = factory().from_text(document(body, version), strict=True)
    assert ([node.name for node in tree.nodes], tree.tick()) == (["Label", "own"], S)
    assert "unknown port 'ID'" in messages(document(body, 4), "error")[0]
