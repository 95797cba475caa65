"""The CPU time of `bt_py verify`, start-up included, and what watching rules adds to a tick."""

import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import yaml

from benchmarks.common import ROOT, SHARED, document, race, table
from benchmarks.jobs import JOBS, MISTAKES, write_job
from bt_py import Blackboard, Clock, Factory, Feed, StatefulAction, Status, ros
from bt_py.core.selection import Selector
from bt_py.executor.rules.checker import prove_rules
from bt_py.ros.config.params_file import read_params_file
from bt_py.testing.proofs import read_subjects
from bt_py.verify.rules import Names, read_rules
from bt_py.verify.watcher import watch

BOOL = {"type": "std_msgs/msg/Bool", "field": "data", "max_age": 1.0, "fall_back": True}
INSTANT = '<AlwaysSuccess name="backup{0}"/>'
GOAL = '<RosAction name="backup{0}" action_name="/backup{0}" type="a/action/B"/>'


def checklist(items: int, top: str, backup: str) -> tuple[str, dict]:
    """As in BehaVerify, each item has one rule that holds and one that does not."""
    body = "".join(
        f'<ReactiveFallback><ScriptCondition name="check{n}" code="ok{n}"/>'
        f"{backup.format(n)}</ReactiveFallback>"
        for n in range(items)
    )
    topics = {f"ok{n}": {"topic": f"ok{n}", **BOOL, "if_stale": False} for n in range(items)}
    rules = {}
    for n in range(items):
        rules[f"only_if_needed{n}"] = {"node": f"backup{n}", "only_while": f"!ok{n}"}
        rules[f"never_needed{n}"] = {"node": f"backup{n}", "only_while": f"ok{n}"}
    return document(f"<{top}>{body}</{top}>"), {"topics": topics, "rules": rules}


def counter() -> tuple[str, dict]:
    body = '<KeepRunningUntilFailure><Script code="n += 1"/></KeepRunningUntilFailure>'
    return document(body), {"blackboard": {"n": 0}, "rules": {"below": {"always": "n < 1024"}}}


def nav2_rules(xml: str) -> dict:
    planner = re.search(r"<(ComputePath\w+)", xml)
    rules = {"planned": {"node": "FollowPath", "only_after": planner[1]}} if planner else {}
    for other in ("Spin", "BackUp"):
        if f"<{other}" in xml and planner:
            rules[other] = {"node": "FollowPath", "never_with": other}
    return {"rules": rules}


def measure(name: str, *arguments: object, folder: Path | None = None) -> list[object]:
    command = [sys.executable, "-m", "bt_py.cli", "verify", *map(str, arguments)]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True, check=False, cwd=folder)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    counts = Counter(re.findall(r"^rule .*: (\w+)$", done.stdout, re.MULTILINE))
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    return [name, verdicts or done.stderr.strip()[-200:], seconds]


def measure_text(name: str, xml: str, parameters: dict) -> list[object]:
    with tempfile.TemporaryDirectory() as folder:
        tree, params = Path(folder, "tree.xml"), Path(folder, "params.yaml")
        tree.write_text(xml)
        params.write_text(yaml.safe_dump({"bt_executor": {"ros__parameters": parameters}}))
        return measure(name, tree, "--params", params)


def guarded_actions(count: int) -> tuple[str, dict]:
    steps = "".join(GOAL.format(n) for n in range(count))
    guard = '<ScriptCondition code="ok"/>'
    body = f"<ReactiveSequence>{guard}<Sequence>{steps}</Sequence></ReactiveSequence>"
    rules = {"stops": {"node": "RosAction", "only_while": "ok"}}
    return document(body), {"topics": {"ok": {"topic": "ok", **BOOL}}, "rules": rules}


def job_rows():
    """Jobs of real size: with all their rules, and with only those that a mistake breaks."""
    for title, place in (("Tending example", "config"), ("Tending without Python", "test/jobs")):
        yield measure(title, "--params", "robot.yaml", folder=ROOT / place / "tending")
    with tempfile.TemporaryDirectory() as name:
        folder, job = Path(name), SHARED / "missions/tending"
        drafts = [
            ("Tending with Python", "tending/trees/tend.xml", "tending/config/robot.yaml", []),
            ("Its first draft", "first-draft/tend.xml", "first-draft/robot.yaml", []),
            (
                "Its two mistakes",
                "first-draft/tend.xml",
                "first-draft/robot.yaml",
                ["--rule=door_is_open", "--rule=pick_at_rack"],
            ),
        ]
        for title, tree, params, more in drafts if job.exists() else ():
            text = (job / params).read_text().replace("package://tending", str(job / "tending"))
            (folder / "robot.yaml").write_text(re.sub(".*tree_folders.*", "", text))
            yield measure(title, job / tree, "--params", folder / "robot.yaml", *more)
        for title in JOBS:
            tree, params = write_job(folder, title)
            yield measure(title.title(), tree, "--params", params)
        for mistake in MISTAKES:
            tree, params = write_job(folder, mistake.job, mistake)
            rules = [f"--rule={rule}" for rule in mistake.breaks]
            yield measure(
                f"{mistake.job.title()}: {mistake.name}", tree, "--params", params, *rules
            )


def load_rows():
    """What the rules add to an executor's start."""
    for copies in (1, 100):
        with tempfile.TemporaryDirectory() as folder:
            tree, params = write_job(Path(folder), "inspection")
            settings, factory = read_params_file(params, None), Factory()
            ros.register(factory)
            subjects = read_subjects(settings, factory, tree, None)
        rules = [
            it._replace(name=f"{it.name}{n}")
            for it in settings.rules.values()
            for n in range(copies)
        ]
        settings.rules = {rule.name: rule for rule in rules}
        log, began = SimpleNamespace(info=len, warning=len), time.process_time()
        (found,) = prove_rules(subjects, settings, factory, log, are_all=True)
        yield [len(rules), len(found.claims) - len(found.undecided), time.process_time() - began]


def proof_rows():
    yield measure_text("One guard above 1,000 actions", *guarded_actions(1000))
    yield measure_text("Checklist of 50", *checklist(50, "Sequence", INSTANT))
    yield measure_text("Checklist of 50 goals", *checklist(50, "ReactiveSequence", GOAL))
    yield measure_text("Checklist of 50 goals in parallel", *checklist(50, "Parallel", GOAL))
    yield measure_text("Checklist of 500", *checklist(500, "Sequence", INSTANT))
    yield measure_text("Counter to 1,024", *counter())
    config = ROOT / "config"
    yield measure("Demo", config / "demo/mission.xml", "--params", config / "demo/params.yaml")
    delivery = [config / "demo/delivery.xml", "--params", config / "demo/delivery.yaml"]
    yield measure("Delivery", *delivery)
    patrol = [config / "patrol/patrol.xml", "--params", config / "patrol/patrol.yaml"]
    yield measure("Patrol", *patrol, "--plugin", config / "patrol/patrol_nodes.py")
    for path in sorted((SHARED / "corpus/nav2/jazzy").glob("*.xml")):
        xml = path.read_text()
        if "<FollowPath" in xml:
            yield measure_text(path.stem, xml, nav2_rules(xml))


class Drive(StatefulAction):
    def on_start(self):
        return Status.RUNNING

    on_running = on_start


def ticker(with_rules: bool):
    feeds = {key: Feed(key, key, 1e9, Clock()) for key in ("estop", "battery")}
    feeds["estop"].push(False)
    feeds["battery"].push(0.9)
    factory = Factory()
    factory.register(Drive)
    body = (
        '<ReactiveSequence><ScriptCondition name="safe" code="!estop && battery > 0.2"/>'
        '<Sequence><AlwaysSuccess name="grasp"/><Drive/><Drive name="dock"/></Sequence>'
        "</ReactiveSequence>"
    )
    tree = factory.from_text(document(body), blackboard=Blackboard(feeds))
    options = [
        ("Drive", "only_while", "!estop && battery > 0.1"),
        ("Drive", "only_while", "!estop"),
        ("dock", "only_while", "battery > 0.05"),
        ("Drive", "guarded_by", "safe"),
        ("dock", "guarded_by", "safe"),
        ("safe", "whenever", "estop"),
        ("Drive", "only_after", "grasp"),
        ("dock", "only_after", "grasp"),
        ("Drive", "never_with", "dock"),
        ("", "always", "battery >= 0"),
    ]
    parameters = {f"rules.{n}.node": node for n, (node, _, _) in enumerate(options) if node}
    parameters |= {f"rules.{n}.{kind}": text for n, (_, kind, text) in enumerate(options)}
    names = Names(Selector(tree.nodes), feeds, {})
    if with_rules:
        watch(tree, map(names.claim, read_rules(parameters).values()))
    return tree.tick


def main() -> None:
    table("Jobs", ["Tree", "Verdicts", "CPU seconds"], job_rows())
    table("Proofs at load", ["Rules", "Proved", "CPU seconds"], load_rows())
    table("Proofs", ["Tree", "Verdicts", "CPU seconds"], proof_rows())
    cost = race({"none": ticker(False), "ten": ticker(True)})
    row = [cost["none"] * 1e6, cost["ten"] * 1e6, (cost["ten"] - cost["none"]) * 1e6]
    table("Watching, in µs a tick", ["No rules", "10 rules", "Added"], [row])


if __name__ == "__main__":
    main()
