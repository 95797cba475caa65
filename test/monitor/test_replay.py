"""What a replay knows of a run: what its nodes read, what went wrong, and how it ended."""

import bz2
import gzip
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bt_py import Input, Output, Status, SyncAction, TreeError
from bt_py.monitor.recording.listing import list_runs
from bt_py.monitor.replay import Replay, find_recording
from support.memory_world import MemoryWorld
from support.monitoring import build, fed, only_file, recording, tick
from support.shared import ROOT

SAMPLE = Path(__file__).with_name("version1.btrec")


def incidents(folder):
    with closing(Replay(only_file(folder))) as replay:
        return [(each.uid, each.reason.split(" (")[0], each.kind) for each in replay.incidents]


class Look(SyncAction):
    value = Input(int)
    seen = None

    def tick(self):
        self.seen = self.value
        return Status.SUCCESS if self.value % 3 else Status.FAILURE


class Bump(Look):
    next = Output(int)

    def tick(self):
        self.seen = self.value
        self.next = self.value + 1
        return Status.SUCCESS


LEAVES = [f'<Look value="{{{key}}}"/>' for key in "ab"]
LEAVES += [f'<Bump value="{{{key}}}" next="{{{to}}}"/>' for key in "ab" for to in "ab"]
CONTROLS = ["Sequence", "Fallback", "ReactiveFallback", "SequenceWithMemory"]
TREES = st.recursive(
    st.sampled_from(LEAVES),
    lambda below: st.builds(
        lambda tag, children: f"<{tag}>{''.join(children)}</{tag}>",
        st.sampled_from(CONTROLS),
        st.lists(below, min_size=1, max_size=4),
    ),
    max_leaves=10,
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(TREES, st.lists(st.none() | st.integers(0, 3), min_size=1, max_size=6))
def test_the_value_that_each_node_last_read_can_be_read_back(tmp_path_factory, xml, changes):
    folder, tree = tmp_path_factory.mktemp("run"), build(xml, Look, Bump)
    tree.blackboard.update(a=1, b=2)
    with recording(tree, folder):
        for change in changes:
            if change is not None:
                tree.blackboard["a"] = change
            tick(tree)
    with closing(Replay(only_file(folder))) as replay:
        state = replay.state_at(len(replay.times) - 1)
    for node in tree.nodes:
        if isinstance(node, Look) and node.seen is not None:
            key = node.bindings["value"].key
            now = state.boards["0"][key][1:]
            assert state.read.get(str(node.uid), {}).get(f"0/{key}", now) == [node.seen]


def test_a_control_node_has_read_its_key_before_its_children_wrote_it(tmp_path):
    tree = build('<Sequence _skipIf="n > 0"><AlwaysSuccess/><Script code="n := 5"/></Sequence>')
    tree.blackboard["n"] = 0
    with recording(tree, tmp_path):
        tick(tree)
    with closing(Replay(only_file(tmp_path))) as replay:
        assert replay.state_at(0).read == {"1": {"0/n": [0]}}


def test_a_failure_that_goes_on_counts_once_unless_more_than_its_numbers_change(tmp_path):
    tree = build('<Work until="{why}"/>')
    with recording(tree, tmp_path):
        for why in ("1.5 m off", "1.5 m off", "-12 m off", "lost", "done", "lost"):
            tree.blackboard["why"] = why
            tick(tree)
    assert [reason for _, reason, _ in incidents(tmp_path)] == ["1.5 m off", "lost", "lost"]


def test_each_error_is_recorded_with_its_node_also_that_of_a_halt(tmp_path):
    tree = build('<Parallel><Boom when="halt"/><Boom/></Parallel>')
    tree.context.report = lambda error: None
    with recording(tree, tmp_path), pytest.raises(TreeError):
        tick(tree)
    errors = [(3, "ValueError: no gripper", "error"), (2, "ValueError: no brake", "error")]
    assert incidents(tmp_path) == errors


def test_a_broken_rule_is_an_error_of_the_whole_tree(tmp_path):
    world, runs = MemoryWorld(tmp_path), tmp_path / "runs"
    (tmp_path / "nodes.py").write_text(
        "from bt_py import *\n"
        "class Spoil(SyncAction):\n"
        "    def tick(self):\n"
        "        self.blackboard['n'] = 1\n"
        "        return Status.SUCCESS\n"
    )
    given = {"rules.none.always": "n == 0", "blackboard.n": 0, "record_dir": str(runs)}
    world.run("<Sequence><Spoil/></Sequence>", given, plugins=[str(tmp_path / "nodes.py")])
    world.until_status("ERROR")
    world.robot.shut_down()
    ((uid, reason, kind),) = incidents(runs)
    assert (uid, kind, list_runs(runs)[0].outcome) == (1, "error", "ERROR")
    assert reason.startswith("rule none is broken")


def test_an_error_that_ends_the_program_is_in_the_recording(tmp_path):
    code = (
        "import sys; sys.path.append('test'); from support.monitoring import *;"
        " tree = build('<Boom/>'); Monitors(record_dir=sys.argv[1]).watch(tree); tree.tick()"
    )
    ended = subprocess.run([sys.executable, "-c", code, tmp_path], cwd=ROOT, capture_output=True)
    assert ended.returncode == 1
    assert incidents(tmp_path) == [(1, "ValueError: no gripper", "error")]


@pytest.mark.parametrize(
    ("xml", "outcome"),
    [
        ('<Work until="done"/>', "SUCCESS"),
        ('<Work until="no"/>', "FAILURE"),
        ("<Work/>", "STOPPED"),
        ('<Sequence><Sleep msec="150"/><Boom/></Sequence>', "ERROR"),
    ],
)
def test_a_run_is_listed_with_its_outcome_and_without_the_wait_after_it(tmp_path, xml, outcome):
    tree = build(xml)
    with recording(tree, tmp_path) as monitors:
        with suppress(TreeError):
            tick(tree, 3)
        tree.halt()
        tree.context.clock.advance(100)
        monitors.refresh()
    (run,) = list_runs(tmp_path)
    assert (run.tree, run.outcome, run.duration) == ("Main", outcome, pytest.approx(0.2))


def test_a_folder_is_ordered_by_start_and_a_file_cut_anywhere_is_listed(tmp_path):
    data = SAMPLE.read_bytes()
    for length in range(0, len(data), 23):
        cut = data[:length].replace(b"1798865893.575", b"%d" % length, 1)
        (tmp_path / f"{length}.btrec").write_bytes(cut)
    runs = list_runs(tmp_path)
    good = [int(run.name.split(".")[0]) for run in runs if not run.problem]
    assert good == sorted(good, reverse=True) and runs[-1].problem
    assert {run.outcome for run in runs} == {"FAILURE", "UNFINISHED", ""}
    assert find_recording(str(tmp_path)).name == runs[0].name


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("run.btrec", b"", "is empty"),
        ("run.gz", gzip.compress(b"{}"), "compressed with gzip; unpack it"),
        ("run.btrec", bz2.compress(b"{}"), "compressed with bzip2"),
        ("bag.mcap", b"\x89MCAP0\r\n", "but a ROS bag"),
        ("run.btlog", b"BTCPP4-FileLogger2\1", "which Groot2 opens"),
        ("run.btrec", b"<root/>", "not a bt_py recording$"),
    ],
)
def test_a_file_that_is_no_recording_is_named_for_what_it_is(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(TreeError, match=message):
        Replay(find_recording(str(tmp_path / name)))


def test_a_recording_that_an_editor_has_saved_still_opens(tmp_path):
    (tmp_path / "copy").write_bytes(b"\xef\xbb\xbf" + SAMPLE.read_bytes().replace(b"\n", b"\r\n"))
    with closing(Replay(find_recording(str(tmp_path / "copy")))) as replay:
        assert (len(replay.incidents), replay.notes) == (2, [])


def test_a_safety_stop_is_listed_and_the_no_of_an_inverted_guard_is_not(tmp_path):
    guards = (
        '<WaitUntil name="safe" code="!person"/><Inverter><ScriptCondition code="hot"/></Inverter>'
    )
    tree = fed(
        f'<ReactiveSequence>{guards}<Sleep msec="9000"/></ReactiveSequence>', person=0, hot=0
    )
    with recording(tree, tmp_path):
        for person in (0, 0, 1, 1, 0, 0):
            tree.blackboard.feeds["person"].push(person)
            tick(tree)
        tree.halt()
    with closing(Replay(only_file(tmp_path))) as replay:
        listed = [each[1:] for each in replay.incidents]
    assert listed == [(5, "halted: safe started (person = 1)", "halt")]
