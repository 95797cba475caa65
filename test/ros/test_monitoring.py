"""The monitors on the real executor."""

import json
import re
from contextlib import closing

from std_msgs.msg import Float32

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
