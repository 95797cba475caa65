"""At every moment of a random run, the page's model equals what the engine had and read."""

import random
from collections import defaultdict
from contextlib import closing
from typing import NamedTuple

import pytest

from bt_py import Feed, Status
from bt_py.core.record import current_tick
from bt_py.executor.node import ExecutorNode
from bt_py.monitor.viewing.server import Viewer
from bt_py.monitor.viewing.sources import OneRecording
from bt_py.testing.servers import PlayedAction
from bt_py.verify.watcher import watch
from support.memory_world import MemoryWorld
from support.proving import FEEDS, document, flatten, prover_for
from support.random_trees import RandomTree

TOPICS = {key: {**feed, "topic": key, "fall_back": True} for key, feed in FEEDS.items()}
BOARD = {"n": 0, "x": 0.0}
MODEL = """async (times) => {
  const { failureOf, keysRead, link, statusOf, valuesOf } = await import("./model.js");
  const ask = async (path) => (await fetch(path)).json();
  const nodes = link((await ask("tree")).tree);
  const moments = [];
  for (const time of times) {
    const { state } = await ask(`state?time=${time}`);
    const values = (node) =>
      keysRead(node, state).map(([, key]) => [key[1], valuesOf(node, key, state)]);
    const shown = nodes.map((node) => ({
      status: statusOf(node, state),
      reason: failureOf(node, state)?.reason,
      values: Object.fromEntries(values(node)),
    }));
    moments.push({ nodes: shown, state });
  }
  return moments;
}"""


class Moment(NamedTuple):
    """What the engine had. It is asked directly, and nothing here comes from a tick's record."""

    time: float
    begun: set
    working: set
    results: dict
    board: dict
    broken: bool


class Run:
    """Follows one tree, which has one recording."""

    def __init__(self, run, clock):
        self.run, self.tree, self._clock, self._origin = run, run.tree, clock, clock.now()
        self.moments, self.results = {}, {}
        self.reads = defaultdict(list)
        """The values, as `[value]` or `[]`, by time, uid and key. A sample has no uid."""
        self.changed_at = {}
        self.tree.subscribe(self._on_tick)

    def now(self):
        return round(self._clock.now() - self._origin, 6)

    def _on_tick(self, _, transitions):
        for node, _, new, failure in transitions:
            result = new, failure and failure.reason
            if self.results.get(node.uid, ())[:2] != result:
                self.results[node.uid] = *result, self.now()

    def look(self):
        if self.tree.ticks or self.results:
            begun = {node for node in self.tree.nodes if node.node_status is Status.RUNNING}
            is_ticking = self.run.state.name == "RUNNING"
            working = {node.uid for node in self.tree.running_leaves() if is_ticking}
            board = {key: self.tree.blackboard[key] for key in BOARD}
            broken = "is broken" in str(self.run.error)
            self.moments[self.now()] = Moment(
                self.now(), {node.uid for node in begun}, working, dict(self.results), board, broken
            )


class Robot(MemoryWorld):
    """An executor with a random tree and rule, in a world that does random things."""

    def __init__(self, folder, seed):
        super().__init__(folder)
        self.random, self.runs, self.folder = random.Random(seed), [], folder
        self.made = RandomTree(seed)
        self.xml = document(self.made.body, "".join(self.made.subtrees))
        (folder / "tree.xml").write_text(self.xml)
        kind = self.node.action_type("a/action/B")
        self.servers = [PlayedAction(self.graph, f"/{name}", kind) for name in self.made.goals]
        self.topics = {key: self.publisher(feed["type"], key) for key, feed in FEEDS.items()}
        prover, (rule,) = prover_for(
            self.xml, [self.random.choice(self.made.rules())], feeds=TOPICS, blackboard=BOARD
        )
        self.claims = list(filter(None, [prover.names.claim(rule)]))

    def launch(self):
        given = {
            "tree_file": str(self.folder / "tree.xml"),
            "checkpoint_file": str(self.folder / "run.json"),
            "record_dir": str(self.folder / "runs"),
            "on_finish": "repeat",
            "startup_timeout": 0,
        }
        given |= flatten({"topics": TOPICS, "blackboard": BOARD})
        self.start(ExecutorNode, "/bt_executor", given)
        self.follow()

    def follow(self):
        """The executor refuses a tree that can break a rule, so the rule is added afterwards."""
        if not self.runs or self.runs[-1].run is not self.robot.run:
            self.runs.append(Run(self.robot.run, self.graph.clock))
            if self.random.random() < 0.5:
                watch(self.robot.tree, self.claims)

    def do_something(self):
        robot, rng = self.robot, self.random
        match rng.choices(["publish", "end", "pause", "restart", "wait"], [10, 4, 2, 1, 1])[0]:
            case _ if not robot.run.under_way:
                robot.start()
                self.follow()
            case "publish":
                self.topics["estop"].publish({"data": rng.random() < 0.3})
                self.topics["battery"].publish({"data": round(rng.random(), 6)})
            case "end":
                for server in filter(lambda each: each.running, self.servers):
                    rng.choice([server.succeed, server.succeed, server.abort])()
            case "restart":
                self.shut_down()
                self.launch()
            case _ if robot.reporter.status == "PAUSED":
                robot.resume()
            case "pause":
                robot.pause()
            case "wait":
                self.go_on(1.1)
        self.go_on(rng.choice([0.05, 0.05, 0.3]))

    def go_on(self, seconds):
        end = self.graph.clock.now() + seconds
        while self.graph.clock.now() < end:
            self.robot.ros.loop.run_once(0.01)
            self.runs[-1].look()
            self.graph.clock.advance(0.001)

    def shut_down(self):
        self.robot.shut_down()
        self.runs[-1].look()
        self.until(lambda: not self.robot.ros.goals.live())


def spy_on_feeds(monkeypatch, robot):
    real = Feed.real

    def spy(feed, *arguments, **options):
        run, seen = robot.runs[-1], []
        node = current_tick.get() and run.tree.busy_node()
        run.reads[run.now(), node and node.uid, feed.key].append(seen)
        seen.append(real(feed, *arguments, **options))
        return seen[0]

    monkeypatch.setattr(Feed, "real", spy)


def compare(run, had, shown):
    nodes, state = dict(enumerate(shown["nodes"], 1)), shown["state"]
    leaves = {node.uid for node in run.tree.nodes if not node.children}
    faulty = {uid for uid, node in nodes.items() if node["status"] == "error"}
    begun = {uid for uid, node in nodes.items() if node["status"] in ("running", "paused")}
    assert begun == had.begun
    assert {uid for uid in leaves if nodes[uid]["status"] == "running"} == had.working
    assert {key: state["boards"]["0"][key][1] for key in BOARD} == had.board
    assert bool(state["broken"]) == bool(faulty) == had.broken
    for uid, (status, reason, since) in had.results.items():
        node = nodes[uid]
        if uid not in begun | faulty and status is not Status.RUNNING and not had.broken:
            assert node["status"] == ("halted" if status is Status.IDLE else status.name.lower())
        assert reason is None or node["reason"] == reason
        for key in FEEDS:  # a read that has changed a result is never left out
            if (since, uid, key) in run.reads:
                assert node["values"][key]["readAt"] >= since
    for uid, node in nodes.items():
        for key, it in node["values"].items():
            if it.get("readAt") is not None:
                assert it["then"] in run.reads.get((it["readAt"], uid, key), ())
    for key, feed in state["feeds"].items():
        value = [feed["value"]] if "value" in feed else []
        readers = nodes if feed.get("read") else [None]
        reads = (run.reads.get((state["feed_times"][key], uid, key), ()) for uid in readers)
        assert any(value in each for each in reads) or not (value or feed.get("read"))


@pytest.mark.parametrize("seed", range(20))
def test_the_page_has_what_the_engine_had_and_read(page, tmp_path, monkeypatch, seed):
    monkeypatch.setattr("bt_py.monitor.recording.recorder._SNAPSHOT_SPACING", 0)
    robot = Robot(tmp_path, seed)
    robot.launch()
    spy_on_feeds(monkeypatch, robot)
    for _ in range(40):
        robot.do_something()
    robot.shut_down()
    runs = [run for run in robot.runs if run.moments]
    files = sorted((tmp_path / "runs").iterdir())
    assert runs and len(files) == len(runs)
    for run, file in zip(runs, files, strict=True):
        with closing(OneRecording(file)) as source, closing(Viewer(source, "127.0.0.1", 0)) as web:
            steps = {
                min((t for t in run.moments if t >= at), default=None) for at in source.replay.times
            }
            times = sorted(steps - {None})
            page.goto(web.url)
            for time, shown in zip(times, page.evaluate(MODEL, times), strict=True):
                compare(run, run.moments[time], shown)
