"""Small trees, and ways to ask the monitors what they show."""

import json
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from bt_py import Blackboard, Factory, Feed, Input, ManualClock, StatefulAction, Status
from bt_py.monitor import Monitors


class Work(StatefulAction):
    """Runs for as long as `until` is empty, then succeeds on "done" and fails on anything else."""

    until = Input(str, default="", description="How it ends")

    def on_start(self):
        return self.on_running()

    def on_running(self):
        if self.until == "done":
            return Status.SUCCESS
        return self.fail(self.until) if self.until else Status.RUNNING


class Boom(StatefulAction):
    """Raises where `when` says: on its `start`, or on its `halt`."""

    when = Input(str, default="start")

    def on_start(self):
        if self.when == "start":
            raise ValueError("no gripper")
        return Status.RUNNING

    def on_running(self):
        return Status.RUNNING

    def on_halted(self):
        if self.when == "halt":
            raise ValueError("no brake")


PATROL = """
<root BTCPP_format="4" main_tree_to_execute="Patrol">
  <BehaviorTree ID="Patrol">
    <ReactiveSequence name="guarded">
      <ScriptCondition name="charged" code="battery > 0.2"/>
      <Sequence name="round">
        <Script name="count" code="laps += 1"/>
        <SubTree ID="Visit" name="visit" outcome="{outcome}"/>
      </Sequence>
    </ReactiveSequence>
  </BehaviorTree>
  <BehaviorTree ID="Visit">
    <Sequence name="steps">
      <Script name="aim" code="room := 'lab'"/>
      <Work name="drive" until="{outcome}"/>
    </Sequence>
  </BehaviorTree>
</root>
"""
GUARDED, CHARGED, ROUND, COUNT, VISIT, STEPS, AIM, DRIVE = range(1, 9)
BOOL = "std_msgs/msg/Bool"
GUARDED_DRIVE = """<ReactiveSequence name="guards">
  <WaitUntil name="safe" code="!estop &amp;&amp; !person"/>
  <RosAction name="drive" action_name="job" type="pkg/action/Job"/>
</ReactiveSequence>"""


def build(xml, *classes, **options):
    """Build a tree on a manual clock from a whole file, or from just its root node."""
    if "<root" not in xml:
        xml = f'<root BTCPP_format="4"><BehaviorTree ID="Main">{xml}</BehaviorTree></root>'
    factory = Factory()
    for cls in (Work, Boom, *classes):
        factory.register(cls)
    return factory.from_text(xml, **{"clock": ManualClock(), **options})


def fed(xml, *classes, if_stale=0.0, **values):
    clock = ManualClock()
    feeds = {key: Feed(key, f"/{key}", 1.0, clock, if_stale) for key in values}
    for key, value in values.items():
        feeds[key].push(value)
    return build(xml, *classes, clock=clock, blackboard=Blackboard(feeds))


def feed(key, **options):
    """Return the executor's parameters for a feed that stays fresh."""
    given = {"topic": key, "type": BOOL, "field": "data", "max_age": 1e6, **options}
    return {f"topics.{key}.{name}": value for name, value in given.items()}


def patrol():
    """Build PATROL, with a full battery that stays fresh for 10 s."""
    clock = ManualClock(100)
    battery = Feed("battery", "/battery", 10.0, clock)
    battery.push(0.9)
    tree = build(PATROL, clock=clock, blackboard=Blackboard({"battery": battery}))
    tree.blackboard.update(laps=0, outcome="")
    return tree


def tick(tree, times=1, period=0.1):
    """Advance the clock and tick, so many times."""
    for _ in range(times):
        tree.context.clock.advance(period)
        status = tree.tick()
    return status


@contextmanager
def recording(tree, folder, **options):
    """Record what the block does with a tree. It gets the Monitors."""
    monitors = Monitors(record_dir=folder, **options)
    monitors.watch(tree)
    try:
        yield monitors
    finally:
        monitors.close(30)


def only_file(folder):
    (path,) = folder.glob("*.btrec")
    return path


def request(url, path, method="GET", **headers):
    """Return the response to one request, with its body as `body`."""
    connection = HTTPConnection(urlsplit(url).netloc, timeout=20)
    try:
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        response.body = response.read()
        return response
    finally:
        connection.close()


def get(url, path):
    """Return the JSON at a path."""
    return json.loads(request(url, path).body)


def eventually(monitors, probe):
    """Refresh as a tick thread would until `probe()` gives something true, and return that."""
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        monitors.refresh()
        if result := probe():
            return result
        time.sleep(0.01)
    raise AssertionError("the monitors never showed it")
