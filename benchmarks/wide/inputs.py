"""Trees, parameters and recordings of any size."""

import time
from pathlib import Path

import yaml

from benchmarks.common import document
from bt_py import Factory, ManualClock
from bt_py.monitor import Monitors
from bt_py.nav2.nodes.ports import PATH

BOOL = {"type": "std_msgs/msg/Bool", "field": "data", "max_age": 1.0}


def repeated(template: str, count: int) -> str:
    """Join copies of some text, with a number in the place of each `#`."""
    return "".join(template.replace("#", str(number)) for number in range(count))


def sequence(template: str, count: int, tag: str = "Sequence") -> str:
    return f"<{tag}>{repeated(template, count)}</{tag}>"


def job(name: str = "job", ports: str = "") -> str:
    return f'<RosAction action_name="{name}" type="test_msgs/action/Fibonacci" {ports}/>'


def steps(nodes: int) -> str:
    """Make a flat list of steps that succeed at once, each with a key and scripts of its own."""
    step = (
        '<Sequence name="step#"><Script code="n# := #"/><Fallback>'
        '<ScriptCondition code="n# &lt; 0"/><AlwaysSuccess name="do#"/></Fallback></Sequence>'
    )
    return sequence(step, nodes // 5)


def guarded_goals(count: int) -> str:
    """Make goals to do in turn, each behind a feed of its own."""
    guard = '<ScriptCondition name="guard#" code="ok#"/>'
    return sequence(f"<ReactiveSequence>{guard}{job('job#')}</ReactiveSequence>", count)


def feeds(count: int) -> dict:
    return {f"ok{n}": {"topic": f"ok{n}", **BOOL} for n in range(count)}


def rules(count: int) -> dict:
    """Make a rule for each of the guarded goals."""
    return {f"rule{n}": {"node": f"/job{n}", "only_while": f"ok{n}"} for n in range(count)}


def straight_path(poses: int, spacing: float):
    header = {"frame_id": "map"}
    line = [{"header": header, "pose": {"position": {"x": n * spacing}}} for n in range(poses)]
    return PATH.convert({"header": header, "poses": line}, {})


def dotted(groups: dict, prefix: str = "") -> dict:
    """Give nested parameters the names that ROS gives them."""
    flat = {}
    for name, value in groups.items():
        name = f"{prefix}{name}"
        flat |= dotted(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat


def write_tree(folder: Path, body: str) -> str:
    (folder / "tree.xml").write_text(document(body))
    return str(folder / "tree.xml")


def write_library(folder: Path, count: int) -> str:
    """Write a file for each of the trees Work0, Work1 and so on."""
    (folder / "trees").mkdir()
    for n in range(count):
        tree = f'<BehaviorTree ID="Work{n}">{steps(10)}</BehaviorTree>'
        (folder / f"trees/work{n}.xml").write_text(f'<root BTCPP_format="4">{tree}</root>')
    return str(folder / "trees")


def missions(count: int) -> dict:
    """Make a mission for each tree of the library."""
    kind = "test_msgs/action/Fibonacci"
    return {f"work{n}": {"type": kind, "tree": f"Work{n}"} for n in range(count)}


def write_params(folder: Path, **parameters: object) -> str:
    text = yaml.safe_dump({"bt_executor": {"ros__parameters": parameters}})
    (folder / "params.yaml").write_text(text)
    return str(folder / "params.yaml")


def write_recording(folder: Path, nodes: int, ticks: int) -> str:
    """Record a tree in which a key and a failure's reason change in every tick."""
    body = (
        f'<Sequence>{steps(nodes)}<Script code="ticks += 1"/>'
        '<Log message="tick {ticks}"/><ScriptCondition code="ticks &amp; 1"/></Sequence>'
    )
    clock = ManualClock()
    tree = Factory().from_text(document(body), clock=clock)
    tree.blackboard["ticks"], tree.context.log = 0, lambda level, text: monitors.note(level, text)
    monitors = Monitors(record_dir=folder / "runs")
    monitors.watch(tree)
    for tick in range(ticks):
        if tick % 100 == 0:
            time.sleep(0.005)  # or the recorder's thread would fall behind, and leave gaps
        tree.tick()
        clock.advance(0.05)
        monitors.refresh()
    monitors.close(timeout=60)
    return str(next((folder / "runs").glob("*.btrec")))


def write_stations(folder: Path, count: int, x: float = 1.0) -> str:
    lines = repeated(f"s#: {{x: {x}, y: #.5, yaw: 90}}\n", count)
    (folder / "stations.yaml").write_text(lines)
    return str(folder / "stations.yaml")


def unknown_steps(nodes: int) -> str:
    """Make guarded steps whose leaves no plugin has, each with an ID of its own."""
    step = '<ReactiveSequence><IsReady# level="{level#}"/><Do# out="{level#}"/></ReactiveSequence>'
    return sequence(step, nodes // 3)
