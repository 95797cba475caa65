"""What a run leaves in its file, and what a replay makes of it."""

import json
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bt_py import Status, TreeError
from bt_py.cli import main
from bt_py.monitor import Monitors, hub
from bt_py.monitor.recording import files, recorder
from bt_py.monitor.replay import Replay
from support.monitoring import CHARGED, DRIVE, GUARDED, VISIT, build, eventually, patrol, tick
from support.shared import ROOT

SAMPLE = Path(__file__).with_name("version1.btrec")
COUNTER = '<Script code="n += 1"/>'


def records(folder):
    (path,) = folder.iterdir()
    return [json.loads(line) for line in path.read_text().splitlines()[1:]]


def final_state(path):
    """Return a recording's (or a folder's only recording's) last state, and its notes."""
    (path,) = path.iterdir() if path.is_dir() else [path]
    replay = Replay(path)
    try:
        return replay.state_at(len(replay.times) - 1), " ".join(replay.notes)
    finally:
        replay.close()


def counting(folder, **options):
    tree = build(COUNTER)
    tree.blackboard["n"] = 0
    monitors = Monitors(record_dir=folder, **options)
    monitors.watch(tree)
    return tree, monitors


def count_in(state):
    return state.boards["0"]["n"][1]


def test_a_run_is_recorded_with_its_reasons_and_blackboards(tmp_path):
    tree, monitors = patrol(), Monitors(record_dir=tmp_path, facts=lambda: {"status": "FAILURE"})
    monitors.watch(tree)
    tick(tree, 5)
    tree.blackboard["outcome"] = "blocked"
    assert tick(tree) is Status.FAILURE
    monitors.close(30)
    state, notes = final_state(tmp_path)
    assert state.failed[GUARDED - 1] == [0.6, DRIVE, "blocked", False]
    assert state.boards == {
        "0": {"laps": [0.1, 1], "outcome": [0.6, "blocked"]},
        str(VISIT): {"room": [0.1, "lab"]},
    }
    battery = {"topic": "/battery", "max_age": 10, "age": 0.6, "value": 0.9, "read": True}
    assert state.feeds == {"battery": battery}
    assert (state.facts, notes) == ({"status": "FAILURE"}, "")


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["", "", "done", "stuck", "halt", "flat", "refresh"]), max_size=40))
def test_every_transition_of_every_tick_can_be_read_back(tmp_path_factory, events):
    folder, tree, heard = tmp_path_factory.mktemp("run"), patrol(), []
    tree.subscribe(lambda _, tick: heard.append([[t[0].uid, t[1].value, t[2].value] for t in tick]))
    monitors = Monitors(record_dir=folder)
    monitors.watch(tree)
    for event in ["", *events]:
        if event in ("halt", "refresh"):
            {"halt": tree.halt, "refresh": monitors.refresh}[event]()
        else:
            tree.blackboard.feeds["battery"].push(0.1 if event == "flat" else 0.9)
            tree.blackboard["outcome"] = event
            tick(tree)
    monitors.close(30)
    read = []
    for record in records(folder):
        if "tick" in record:
            read.append([each[:3] for each in record["tick"]])
        read += read[-1:] * record.get("repeat", 0)
    assert read == heard


def test_a_change_is_recorded_with_its_tick_even_in_a_repeat(tmp_path):
    tree, monitors = counting(tmp_path)
    tick(tree, 2)
    tree.blackboard["new"] = items = [1]
    tick(tree)
    items.append(2)
    del tree.blackboard["new"]
    tick(tree)
    monitors.close(30)
    assert [(each["t"], sorted(each["set"])) for each in records(tmp_path) if "set" in each] == [
        (0.1, [[0, "n", 1]]),
        (0.2, [[0, "n", 2]]),
        (0.3, [[0, "n", 3], [0, "new", [1]]]),
        (0.4, [[0, "n", 4], [0, "new"]]),
    ]


def test_a_failure_is_recorded_with_the_feed_value_behind_it(tmp_path):
    tree, monitors = patrol(), Monitors(record_dir=tmp_path)
    monitors.watch(tree)
    for level in (0.9, 0.1, 0.8):
        tree.blackboard.feeds["battery"].push(level)
        tick(tree)
        if level > 0.5:
            monitors.refresh()
    monitors.close(30)
    (failed,) = (each for each in records(tmp_path) if "causes" in each)
    ((key, reading, readers),) = failed["readings"]
    assert (key, reading["value"], readers) == ("battery", 0.1, [CHARGED])


def test_each_run_that_ticks_gets_a_file(tmp_path):
    tree, monitors = counting(tmp_path)
    tree.halt()
    monitors.refresh()
    for _ in range(2):
        monitors.watch(tree)
        tick(tree)
    monitors.watch(None)
    tick(tree)
    monitors.close(30)
    assert sorted(count_in(final_state(path)[0]) for path in tmp_path.iterdir()) == [1, 2]


def test_standing_idle_adds_nothing_to_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr("bt_py.monitor.watching.sampler.PERIOD", 0)
    tree, monitors = counting(tmp_path)
    tick(tree)
    for _ in range(100):
        monitors.refresh()
    monitors.close(30)
    assert sum("facts" in each for each in records(tmp_path)) == 1


def test_a_long_run_keeps_its_newest_part_within_the_limit(tmp_path):
    tree, monitors = counting(tmp_path, record_max_bytes=20_000)
    for _ in range(30):
        tick(tree, 100)
        monitors.refresh()
    monitors.close(30)
    (path,) = tmp_path.iterdir()
    state, notes = final_state(path)
    assert 8_000 < path.stat().st_size <= 20_000
    assert count_in(state) == 3000
    assert notes == "The start of the run is missing: the newest part is kept."


def test_a_limit_too_small_for_the_tree_is_reported(tmp_path):
    tree, warnings = build(f"<Sequence>{'<AlwaysSuccess/>' * 200}</Sequence>"), []
    monitors = Monitors(record_dir=tmp_path, record_max_bytes=10_000, warn=warnings.append)
    monitors.watch(tree)
    tick(tree)
    monitors.close(30)
    assert len(warnings) == 1 and "too small for this tree" in warnings[0]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("limit", "value", "left"), [("MAX_RUNS", 3, 3), ("MAX_FULL_RUNS", 0, 1)])
def test_old_recordings_make_room_and_other_files_stay(tmp_path, monkeypatch, limit, value, left):
    monkeypatch.setattr(files, limit, value)
    name = "20200101T000000.000Z-Main-abcde{}.btrec"
    shutil.copy(SAMPLE, tmp_path / name.format(0))
    others = {tmp_path / each for each in ("kept.btrec", name.format(1), name.format(2))}
    shutil.copy(SAMPLE, tmp_path / "kept.btrec")
    (tmp_path / name.format(1)).write_text("somebody's notes")
    (tmp_path / name.format(2)).symlink_to(tmp_path / "kept.btrec")
    warnings = []
    tree, monitors = counting(tmp_path, warn=warnings.append)
    for _ in range(6):
        monitors.watch(tree)
        tick(tree)
    monitors.close(30)
    found = set(tmp_path.iterdir())
    assert others <= found
    assert {count_in(final_state(path)[0]) for path in found - others} == set(range(7 - left, 7))
    assert len(warnings) == 1 and "rename one to keep it" in warnings[0]


def test_a_stuck_disk_holds_up_nothing_and_loses_the_oldest_part(tmp_path, monkeypatch):
    moving, append = threading.Event(), files.RecordingFile.append
    monkeypatch.setattr(files.RecordingFile, "append", lambda *a: moving.wait() and append(*a))
    monkeypatch.setattr(recorder, "_BACKLOG", 20_000)
    warnings = []
    tree, monitors = counting(tmp_path, warn=warnings.append)
    eventually(monitors, lambda: tick(tree, 100) and warnings)
    assert "too slow" in warnings[0]
    moving.set()
    monitors.close(30)
    assert count_in(final_state(tmp_path)[0]) == tree.blackboard["n"]


def test_closing_does_not_wait_for_a_stuck_disk(tmp_path, monkeypatch):
    moving, warnings = threading.Event(), []
    monkeypatch.setattr(files.RecordingFile, "append", lambda *_: moving.wait())
    tree, monitors = counting(tmp_path, warn=warnings.append)
    tick(tree)
    monitors.close(0.1)
    moving.set()
    assert warnings == ["the end of the recording could not be written in time"]


def test_ticks_too_fast_to_follow_leave_a_gap_and_then_the_truth(tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "_BACKLOG", 100)
    tree, monitors = patrol(), Monitors(record_dir=tmp_path)
    monitors.watch(tree)
    with monitors._hub.changed:  # holds the hub up
        for outcome in ["", "done"] * 50 + [""]:
            tree.blackboard["outcome"] = outcome
            tick(tree, period=0.01)
    eventually(monitors, lambda: not monitors._tap._lost)

    def laps():
        with monitors._hub.changed:
            return monitors._hub.run.state.boards["0"]["laps"][1]

    eventually(monitors, lambda: laps() == 51)
    monitors.close(30)
    state, notes = final_state(tmp_path)
    assert state.status[DRIVE - 1] == Status.RUNNING.value
    assert "gap" in notes


def run_script(folder, body):
    head = (
        "import resource, sys, time\n"
        "from bt_py.monitor import Monitors\n"
        "from support.monitoring import *\n"
        f"tree, warnings = build({COUNTER!r}), []\n"
        "tree.blackboard['n'] = 0\n"
        "monitors = Monitors(record_dir=sys.argv[1], warn=warnings.append)\n"
        "monitors.watch(tree)\n"
    )
    path = f"import sys; sys.path[:0] = {[str(ROOT), str(ROOT / 'test')]}\n"
    return subprocess.Popen(
        [sys.executable, "-c", path + head + body, folder], stdout=subprocess.PIPE, text=True
    )


def test_a_killed_program_leaves_a_recording_even_if_a_tick_hung(tmp_path):
    with run_script(tmp_path, "tick(tree, 50); time.sleep(100)") as process:
        try:
            written = lambda: any(b'"n",50]' in path.read_bytes() for path in tmp_path.iterdir())  # noqa: E731
            eventually(Monitors(), written)
        finally:
            process.send_signal(signal.SIGKILL)
    state, notes = final_state(tmp_path)
    assert count_in(state) == 50 and "killed" in notes


def test_a_full_disk_is_reported_and_recording_goes_on_once_there_is_room(tmp_path):
    body = """
before = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, before[1]))
eventually(monitors, lambda: tick(tree, 20) and warnings)
resource.setrlimit(resource.RLIMIT_FSIZE, before)
monitors.close(30)
print(tree.blackboard["n"], *warnings)
"""
    with run_script(tmp_path, body) as process:
        count, warning = process.communicate()[0].split(maxsplit=1)
    state, notes = final_state(tmp_path)
    assert "the tree runs on" in warning
    assert (count_in(state), notes) == (int(count), "")


def test_the_sample_of_version_1_opens():
    replay = Replay(SAMPLE)
    failures = [replay.state_at(each.step).recent[-1] for each in replay.incidents]
    last = replay.state_at(len(replay.times) - 1)
    replay.close()
    assert (replay.tree["name"], len(replay.tree["nodes"]), replay.notes) == ("Patrol", 8, [])
    assert failures == [
        [1.1, DRIVE, "the door is shut", False],
        [11.1, CHARGED, "no data on /battery: its last message is older than 10 s", True],
    ]
    assert last.boards["0"]["laps"][1] == 2
    assert last.status[DRIVE - 1] == Status.IDLE.value


def test_a_file_cut_anywhere_opens_or_says_why_not(tmp_path):
    data, path, steps = SAMPLE.read_bytes(), tmp_path / "cut.btrec", []
    for length in range(0, len(data), 7):
        path.write_bytes(data[:length])
        try:
            replay = Replay(path)
        except TreeError:
            assert not steps
        else:
            steps.append(len(replay.times))
            replay.close()
    assert steps == sorted(steps) and set(steps) == set(range(1, steps[-1] + 1))


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.integers(0, SAMPLE.stat().st_size - 1), st.sampled_from(b'\0\n\xff"[]{},:-9e'))
def test_a_damaged_byte_never_gives_a_traceback(tmp_path_factory, place, byte):
    data, path = bytearray(SAMPLE.read_bytes()), tmp_path_factory.getbasetemp() / "bad.btrec"
    data[place] = byte
    path.write_bytes(data)
    try:
        replay = Replay(path)
    except TreeError:
        return
    assert json.loads(replay.tree_json())["tree"]["nodes"]
    for step in range(len(replay.times)):
        assert json.loads(replay.state_json({"step": str(step)}))["step"] == step
    replay.close()


def test_a_damaged_line_is_named_and_what_comes_before_it_is_kept(tmp_path):
    lines = SAMPLE.read_bytes().splitlines(keepends=True)
    lines[5] = b"\0\0\0\n"
    (tmp_path / "bad.btrec").write_bytes(b"".join(lines))
    state, notes = final_state(tmp_path)
    assert "Line 6 is damaged" in notes and state.boards["0"]["laps"][1] == 1


@pytest.mark.parametrize(
    "damaged",
    ["7", "[7]", "[[0,30]]", '[["soon",30,"x"]]', '[[0,[],"x"]]', '[[1e999,30,"x"]]', '[[0,30,"x'],
)
def test_a_damaged_log_record_loses_nothing_else(tmp_path, capsys, damaged):
    def story(path):
        assert main(["log", str(path)]) == 0
        return capsys.readouterr().out.splitlines()[1:]

    sample, path = SAMPLE.with_name("executor_runs") / "blocked.btrec", tmp_path / "bad.btrec"
    lines = sample.read_text().splitlines()
    at = next(at for at, line in enumerate(lines) if ',"log":' in line)
    lost = [text for _, _, text in json.loads(lines[at])["log"]]
    lines[at] = lines[at].partition(',"log":')[0] + f',"log":{damaged}}}'
    path.write_text("\n".join([*lines, ""]))
    note, *told = story(path)
    assert note == f"Line {at + 1} is damaged; some of the log is left out."
    assert told == story(sample)[len(lost) :]
    assert final_state(path)[0] == final_state(sample)[0]


@pytest.mark.parametrize("transition", ["[1,0,9]", "[0,0,2]", "[1,0]"])
def test_a_damaged_tick_is_named_by_the_log_command(tmp_path, capsys, transition):
    before, _, after = SAMPLE.read_text().rpartition('"tick":[')
    (tmp_path / "bad.btrec").write_text(f'{before}"tick":[{transition},{after}')
    assert main(["log", str(tmp_path / "bad.btrec")]) == 0
    assert "is damaged; what depends on it is left out" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version":1', b'"version":3', "format version 3.*newer bt_py"),
        (b'"nodes"', b'"nodez"', "first line is damaged"),
        (b"bt_py recording", b"something else", "not a bt_py recording"),
        (b'"snapshot":{', b'"snapshot":[', ":2: the recording is damaged"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, old, new, message):
    (tmp_path / "bad.btrec").write_bytes(SAMPLE.read_bytes().replace(old, new))
    with pytest.raises(TreeError, match=message):
        Replay(tmp_path / "bad.btrec")
