"""What the page's controls do to a rehearsal, and what they show of it."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.status import FAILURE, IDLE, RUNNING, SUCCESS
from bt_py.loader.unknown import created_by
from bt_py.monitor.summary import summarise
from bt_py.rehearsal.saving import test_lines, test_name
from bt_py.rehearsal.steps import TICK, Rehearsal, Step, is_question
from bt_py.ros.config.data_format import DataReader
from bt_py.testing import NO_DATA, UsageError
from bt_py.testing.stand_ins import StandIn
from bt_py.testing.unknown import UnknownLeaf

_RESULTS = {each.name: each for each in (SUCCESS, FAILURE, RUNNING, NO_DATA)}
_PATIENCE = 5.0
"""Real seconds after which a request for many ticks is answered with those that are done."""
_LINES = 200


class Controls:
    """Each public method but `show` is a command of the page. It may return a remark."""

    COMMANDS = (
        "run", "wait", "go", "finish", "script", "give", "place", "silence", "operate", "send",
        "choose", "mark",
    )  # fmt: skip

    def __init__(self, rehearsal: Rehearsal) -> None:
        self.rehearsal = rehearsal
        self.breakpoints: set[str] = set()
        """The nodes' paths, which outlast an edit of the file."""
        self._stopped_at: int | None = None
        """The breakpoint at which the last ticks have stopped, for the page to bring into view."""

    def run(self, ticks: int) -> str:
        """Tick. If that stops early, say why."""
        deadline, self._stopped_at = time.monotonic() + _PATIENCE, None
        for _ in range(ticks):
            if time.monotonic() > deadline:
                return "These ticks are slow, so not all of them were run."
            done = self.rehearsal.do(TICK)
            if done.error is not None:
                return str(done.error.message)
            for node, status in done.news if self.breakpoints else ():
                if node.node_path in self.breakpoints:
                    self._stopped_at = node.uid
                    what = "was halted" if status is IDLE else f"gave {status.name}"
                    return f"Breakpoint: {node.name_in_path} {what}."
            if done.status is not RUNNING and done.status is not None:
                return f"{done.tree.tree.name} has ended with {done.status.name}."
        return ""

    def wait(self, seconds: float) -> str:
        """Let time pass. The tree is ticked meanwhile, unless it is paused."""
        rehearsal = self.rehearsal
        if rehearsal.kit._paused:
            rehearsal.do(Step("advance", (seconds,)))
            return ""
        return self.run(round(seconds / rehearsal.kit._period) + (not rehearsal.must_wait))

    def go(self, tick: int | None = None, steps: int = 0) -> str:
        """Show the moment after a tick, or after some steps."""
        if tick is not None:
            ends = [0, *(at for at, step in enumerate(self.rehearsal.plan, 1) if step is TICK)]
            steps = (
                ends[tick] if 0 <= tick < len(ends) - 1 else len(self.rehearsal.plan) * (tick > 0)
            )
        return " ".join(self.rehearsal.go_to(steps))

    def finish(self, uid: int, result: str, outputs: Mapping[str, str]) -> str:
        """End the work that a leaf is doing now, and tick. Its next start is as usual."""
        node = self._node(uid)
        name, given = self._name([node]), {port: read(it) for port, it in outputs.items() if it}
        has_own_code = not self.rehearsal.shown.scripted[node].scripted
        keywords = {"outputs": given} if given else {}
        self.rehearsal.do(Step("script", (name, _RESULTS[result], RUNNING), keywords))
        remark = self.run(1)
        if has_own_code:
            self.rehearsal.do(Step("script", (name,)))
        return remark

    def script(self, uids: Sequence[int], result: str) -> None:
        """Make nodes always give a result, or with none behave as at first."""
        nodes = [self._node(uid) for uid in uids]
        results: list[Any] = [_RESULTS[result]] if result else []
        if all(node.node_kind == "Condition" for node in nodes):
            results = [{SUCCESS: True, FAILURE: False}.get(each, each) for each in results]
        names = [name] if (name := self._name(nodes)) else [self._name([it]) for it in nodes]
        for name in names:
            self.rehearsal.do(Step("script", (name, *results)))

    def give(self, how: str, name: str, text: str) -> None:
        """Give a value to a fed key, a topic or a plain key."""
        if how not in ("feed", "publish", "set") or not name:
            raise UsageError("name a key or a topic")
        self.rehearsal.do(Step(how, (name, read(text))))

    def place(self, source: str, target: str, text: str) -> None:
        """Put one TF frame in another, at `x, y, z` or `x, y, z, roll, pitch, yaw`."""
        try:
            numbers = [float(each) for each in re.findall(r"[^\s,;\[\]]+", text)] or [0.0] * 3
        except ValueError:
            numbers = []
        if len(numbers) not in (3, 6) or not (source.strip() and target.strip()):
            raise UsageError("name two frames, and give x, y, z or x, y, z, roll, pitch, yaw")
        turn = {"rpy": numbers[3:]} if numbers[3:] else {}
        self.rehearsal.do(Step("transform", (source.strip(), target.strip(), numbers[:3]), turn))

    def silence(self, name: str) -> None:
        """Stop the messages of a fed key, a topic or a frame."""
        self.rehearsal.do(Step("silence", (name,)))

    def operate(self, call: str) -> str:
        """Do what an operator can do to the executor."""
        if call not in ("pause", "resume", "halt", "restart"):
            raise UsageError(f"the executor has no {call!r}")
        error = self.rehearsal.do(Step(call)).error
        return "" if error is None else error.message

    def send(self, mission: str, text: str) -> None:
        """Send a goal. Before the first tick, it takes the place of the one that was sent."""
        old, goal = self.rehearsal, read(text) if text.strip() else {}
        if not isinstance(goal, dict):
            raise UsageError("write the goal's fields as in {order: 3}")
        if any(each.step is TICK for each in old.done):
            old.do(Step("send", (mission, goal)))
        else:
            options = {"mission": mission, "goal": goal, "main_tree": None}
            self.replace(old.options | options, old.plan[: len(old.done)], len(old.done))

    def choose(self, tree: str) -> None:
        """Start afresh with another of the files' trees."""
        self.replace(self.rehearsal.options | {"main_tree": tree}, [], 0)

    def mark(self, uid: int) -> None:
        """Set or clear a breakpoint."""
        self.breakpoints ^= {self._node(uid).node_path}

    def replace(self, options: Mapping[str, Any], plan: Sequence[Step], count: int) -> list[str]:
        """Load the tree anew, and take some steps of a plan. Return why any were dropped."""
        old, self.rehearsal = self.rehearsal, Rehearsal(options, self.rehearsal.may_run)
        old.close()
        self.rehearsal.plan = list(plan)
        return self.rehearsal.go_to(count)

    def show(self) -> dict[str, Any]:
        """Return all that the controls show."""
        rehearsal, kit = self.rehearsal, self.rehearsal.kit
        nodes, scripted = rehearsal.shown.tree.nodes, rehearsal.shown.scripted
        questions: dict[object, list[int]] = {}
        for node in filter(is_question, nodes):
            alike = (node.spec.id, *((name, it.text) for name, it in node.spec.ports.items()))
            questions.setdefault(alike, []).append(node.uid)
        ticks = [each for each in rehearsal.done if each.step is TICK]
        return {
            "tick": len(ticks),
            "ticks": sum(step is TICK for step in rehearsal.plan),
            "is_latest": len(rehearsal.done) == len(rehearsal.plan),
            "failures": [at for at, it in enumerate(ticks, 1) if it.error or it.status is FAILURE],
            "time": kit._clock.now(),
            "period": kit._period,
            "paused": kit._paused,
            "stopped_at": self._stopped_at,
            "waiting": [it.uid for it in rehearsal.shown.tree.running_leaves()],
            "questions": list(questions.values()),
            "scripts": {
                it.uid: each.next_result.name for it, each in scripted.items() if each.scripted
            },
            "stand_ins": [node.uid for node in nodes if isinstance(node, StandIn)],
            "breakpoints": [
                it.uid for it in nodes if self.breakpoints and it.node_path in self.breakpoints
            ],
            "inputs": [*self._topics(), *self._keys()],
            "frames": kit._topics.frames(),
            "missions": list(rehearsal.settings.missions),
            "mission": rehearsal.options.get("mission"),
            "guesses": kit.guesses,
            "test": test_name(rehearsal),
            "lines": list(test_lines(rehearsal))[-_LINES:],
        }

    def _topics(self) -> Iterator[dict[str, Any]]:
        """Yield a row for each fed key, and for each topic that a node listens to by itself."""
        kit, said = self.rehearsal.kit, {}
        for step in (each.step for each in self.rehearsal.done):
            if step.call in ("feed", "publish", "silence"):
                said[step.arguments[0]] = "" if step.call == "silence" else spell(step.arguments[1])
        for key, feed in self.rehearsal.settings.topics.items():
            is_flag = feed.type.endswith("/Bool") and feed.field == "data"
            yield _row("feed", key, said.get(key, ""), ("true", "false") * is_flag)
        for topic, kind in kit._topics.types().items():
            flags = ('{"data": true}', '{"data": false}') * kind.endswith("/Bool")
            yield _row("publish", topic, said.get(topic, ""), flags)

    def _keys(self) -> Iterator[dict[str, Any]]:
        """Yield a row for each key that the tree's known nodes need, and that none creates."""
        tree = self.rehearsal.shown.tree
        uses = [(node, use) for node in tree.nodes for use in node._key_uses()]
        created = {entry for _, use in uses for entry in created_by(use)}
        needed = dict.fromkeys(
            entry
            for node, use in uses
            for entry in (*use.sources, *use.writes.values())
            if type(entry) is Entry and entry not in created and not isinstance(node, UnknownLeaf)
        )
        for entry in (it for it in needed if tree.blackboard.entries.get(it.key) is it):
            yield _row("set", entry.key, "" if entry.value is MISSING else spell(entry.value))

    def _node(self, uid: int) -> Node:
        return dict(enumerate(self.rehearsal.shown.tree.nodes, 1))[uid]

    def _name(self, nodes: Sequence[Node]) -> str:
        """Return a name that means just these nodes. For several, there may be none."""
        selector, id = self.rehearsal.shown.selector, nodes[0].spec.id
        if is_question(nodes[0]) and selector.matches(id) == nodes:
            return id
        return selector.name_for(nodes[0]) if len(nodes) == 1 else ""


def _row(how: str, name: str, text: str, choices: Sequence[str] = ()) -> dict[str, Any]:
    return {"how": how, "name": name, "text": text, "choices": choices}


def spell(value: Any) -> str:
    """Write a value so that `read` takes it."""
    return json.dumps(summarise(value, scale=20), ensure_ascii=False)


def read(text: str) -> Any:
    """Read a value that the user has typed, as a data file would spell it."""
    try:
        (value,) = DataReader("", f"[{text}\n]".encode()).read()
    except (TreeError, ValueError):
        raise UsageError(
            f'cannot read {text!r}; write a value such as 0.5, true, "a, b", [1, 2] or {{x: 1}}'
        ) from None
    return value
