"""The monitors on the real executor."""

import json
import re
import signal
from contextlib import closing

from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Bool, Float32, String

from bt_py.monitor.replay import Replay
from support.monitoring import get
from support.processes import executor
from support.world import feed, job


def test_the_page_shows_the_run_and_a_kill_leaves_its_recording(world):
    server, runs = world.server(), world.folder / "runs"
    world.stream(world.publisher(Float32, "battery"), Float32(data=0.625))
    tree = f'<Fallback><ScriptCondition code="battery > 0.9"/>{job()}</Fallback>'
    battery = feed("battery", "Float32", 90, fall_back=True)
    process = executor(world, tree, viewer=True, record_dir=runs, **battery)
    world.until(lambda: 1 in server.running)
    url = re.search(r"viewer: (\S+)", process.output)[1]
    shown = ["ACTIVE", "0.625", "'battery > 0.9' is false"]
    world.until(lambda: all(each in json.dumps(get(url, "/state")) for each in shown))
    world.until(lambda: any(b"ACTIVE" in path.read_bytes() for path in runs.iterdir()))
    process.close()

    (recording,) = runs.iterdir()
    with closing(Replay(recording)) as replay:
        last = json.loads(replay.state_json({"step": "999999"}))
    assert all(each in json.dumps(last) for each in shown)


def test_a_healthy_feed_that_nothing_reads_is_shown_fresh(world):
    world.stream(world.publisher(Float32, "battery"), Float32(data=0.625))
    battery = feed("battery", "Float32", 0.8)
    process = executor(world, '<Sleep msec="900000"/>', viewer=True, **battery)
    world.until(lambda: "running" in process.output)
    url = re.search(r"viewer: (\S+)", process.output)[1]

    def is_fresh_for_good():
        state = get(url, "/state")["state"]
        return state["t"] > 3 and state["feeds"].get("battery", {}).get("value") == 0.625

    world.until(is_fresh_for_good)
    assert "problem" not in get(url, "/state")["state"]["feeds"]["battery"]


def test_one_message_that_stops_the_robot_is_in_the_log_the_recording_and_the_topic(world):
    server, runs, ticks, diagnoses = world.server(), world.folder / "runs", [], []
    person = world.publisher(Bool, "person")
    nobody = world.stream(person, Bool(data=False))
    world.node.create_subscription(String, "bt_executor/transitions", ticks.append, 100)
    world.node.create_subscription(DiagnosticArray, "/diagnostics", diagnoses.append, 10)
    guard = '<WaitUntil name="safe" code="!person"/>'
    tree = (
        f'<ReactiveSequence name="guards">{guard}<Resumable>{job()}</Resumable></ReactiveSequence>'
    )
    process = executor(world, tree, record_dir=runs, **feed("person", "Bool", 90, wake=True))
    world.until(lambda: 1 in server.running and diagnoses)
    world.until(lambda: world.node.count_publishers("bt_executor/transitions"))
    person.publish(Bool(data=True))
    world.until(lambda: process.output.count("was sent") == 2)
    assert "is being cancelled: safe started (person = true)" in process.output

    nobody.cancel()
    ticks.clear()
    person.publish(Bool(data=True))
    waiting = "s for '!person' (person = true)"
    world.until(lambda: any(waiting in each.status[0].message for each in diagnoses))
    (halt,) = (json.loads(each.data) for each in ticks if '"value":true' in each.data)
    assert halt["read"]["person"]["topic"] == f"{world.namespace}/person"
    process.signal(signal.SIGTERM)
    process.wait()

    (recording,) = runs.iterdir()
    with closing(Replay(recording)) as replay:
        pulse = replay.state_at(next(each.step for each in replay.log if "cancelled" in each.text))
        assert not replay.notes
    assert (pulse.feeds["person"]["value"], pulse.paused) == (True, [4])
