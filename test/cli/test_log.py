"""`bt_py log` tells a recorded run as the executor's log did."""

import logging
from pathlib import Path

from bt_py import Factory
from bt_py.cli import main
from bt_py.monitor import Monitors
from support.memory_world import MemoryWorld, job
from support.scripted import document


def printed(capsys, *arguments):
    assert main(["log", *map(str, arguments)]) == 0
    heading, *lines = capsys.readouterr().out.splitlines()
    assert ", started 20" in heading
    return [tuple(line.split(maxsplit=2)[1:]) for line in lines]


def test_it_is_what_the_executor_logged(tmp_path, caplog, capsys):
    caplog.set_level(logging.INFO, "bt_py")
    world = MemoryWorld(tmp_path)
    server = world.server()
    again = f'<Log message="again&#x9b;2J"/><Timeout msec="300">{job()}</Timeout>'
    tree = f"<Fallback>{job()}<Sequence>{again}</Sequence></Fallback>"
    robot = world.run(tree, record_dir=str(tmp_path / "runs"))
    world.until(lambda: server.goals)
    server.abort(error_msg="blocked")
    world.until(lambda: any("has stopped" in line for line in caplog.messages))
    robot.reporter.close_monitors()
    logged = [line.replace("\x9b", "\\x9b") for line in caplog.messages[1:]]
    assert [text for _, text in printed(capsys, tmp_path / "runs")] == logged
    assert any("the first cause was Fallback/RosAction: " in line for line in logged)
    with_changes = printed(capsys, tmp_path / "runs", "--debug")
    assert ("DEBUG", "Fallback: RUNNING -> FAILURE") in with_changes
    assert [text for level, text in with_changes if level != "DEBUG"] == logged


def test_a_recording_without_lines_is_told_from_its_ticks(tmp_path, capsys):
    body = '<ScriptCondition code="go"/><Sleep msec="99999"/>'
    tree = Factory().from_text(document(f'<ReactiveSequence name="Top">{body}</ReactiveSequence>'))
    monitors = Monitors(record_dir=tmp_path)
    monitors.watch(tree)
    for go in (True, True, False):
        tree.blackboard["go"] = go
        tree.tick()
    monitors.close(timeout=60)
    cause = "ScriptCondition: 'go' is false"
    assert printed(capsys, tmp_path) == [
        ("INFO", "ScriptCondition failed: 'go' is false"),
        ("INFO", f"Sleep was halted: {cause}"),
        ("WARN", f"Main finished with FAILURE: {cause}"),
    ]


def test_a_subtree_has_the_same_name_as_in_the_log(tmp_path, capsys):
    call = '<SubTree ID="Deliver"/>'
    deliver = '<BehaviorTree ID="Deliver"><AlwaysFailure/></BehaviorTree>'
    tree = Factory().from_text(document(f"<Fallback>{call * 2}</Fallback>", deliver))
    monitors = Monitors(record_dir=tmp_path)
    monitors.watch(tree)
    tree.tick()
    monitors.close(timeout=60)
    assert printed(capsys, tmp_path)[0][1].startswith("Deliver/AlwaysFailure failed")


def test_the_version_1_sample_is_told(capsys):
    sample = Path(__file__).parents[1] / "monitor" / "version1.btrec"
    assert any(" failed: " in text for _, text in printed(capsys, sample))


def test_another_file_is_refused(tmp_path, capsys):
    (tmp_path / "tree.xml").write_text(document("<AlwaysSuccess/>"))
    assert main(["log", str(tmp_path / "tree.xml")]) == 2
    assert "not a bt_py recording" in capsys.readouterr().err
