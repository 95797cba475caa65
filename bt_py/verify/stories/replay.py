"""Plays a run on the real tree: with real scripts, feeds, time, and the user's own nodes."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from bt_py.core.clock import Clock, ManualClock
from bt_py.core.context import Context
from bt_py.core.data.blackboard import MISSING, Blackboard
from bt_py.core.data.events import EventQueue
from bt_py.core.data.feed import EventFeed, Feed
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.model import NodeDef
from bt_py.core.observer import Observer
from bt_py.core.record import Transition
from bt_py.core.status import RUNNING
from bt_py.core.tree import Tree
from bt_py.loader.building import build
from bt_py.verify.model.choices import ANSWER, Analysis, ChoiceSource, Label
from bt_py.verify.model.outcomes import Outcome
from bt_py.verify.model.outline import CodeKind, Place
from bt_py.verify.model.setting import Topic
from bt_py.verify.model.stand_ins import AnyGoal
from bt_py.verify.rules import Claim, Kind
from bt_py.verify.search.feeds import Reading, chosen_as
from bt_py.verify.search.freezing import Freezer, NodeCodec
from bt_py.verify.search.ticks import Run, Tick
from bt_py.verify.stories.steps import StoryStep
from bt_py.verify.symbolic.knowledge import Knowledge
from bt_py.verify.watcher import RuleBroken, watch, watcher_of

T = TypeVar("T")


class Played(NamedTuple):
    """What a replay has shown: each tick's step and transitions, and the error in the last."""

    steps: list[StoryStep]
    transitions: list[Sequence[Transition]]
    values: list[dict[str, Any]]
    """For each tick, the keys of the rule that it has changed."""
    error: TreeError


class _KeyLog(Observer):
    """Notes how each tick changes some keys, before a broken rule halts the tree."""

    def __init__(self, board: Blackboard, keys: Collection[str]) -> None:
        self._entries = {key: board.entry(key) for key in keys if key not in board.feeds}
        self._before: dict[str, Any] = {}
        self.changes: list[dict[str, Any]] = []

    def before_tick(self) -> None:
        self._before = {key: entry.value for key, entry in self._entries.items()}
        self.changes.append({})

    def judge(self) -> None:
        for key, entry in self._entries.items():
            if entry.value is not MISSING and repr(entry.value) != repr(self._before[key]):
                self.changes[-1][key] = entry.value


class _NeverHalted(Tree):
    """Saves the time to halt a large tree that has nothing real to stop, and is reset anyway."""

    def halt(self) -> None:
        self.report("halt")


class _ChosenFeed(Feed):
    """Has a reading for each topic that its keys choose in this tick."""

    board: Blackboard
    readings: Mapping[tuple[str, Hashable], Reading] = {}
    _shown: Reading | None = None

    def age(self) -> float | None:
        reading = self.readings.get((self.key, chosen_as(self, self.board)))
        if reading is not self._shown:
            self._shown = reading
            self.push(*((reading.value, reading.age or 0.0) if reading else (MISSING, 0.0)))
        return super().age()


def _feed(key: str, topic: Topic, clock: Clock) -> Feed:
    if topic.events:
        queue = EventQueue(clock, topic.max_age, lambda: None)
        feed: Feed = EventFeed(key, topic.name, queue, topic.fall_back)
    else:
        kind = _ChosenFeed if topic.chosen_by else Feed
        feed = kind(key, topic.name, topic.max_age, clock, topic.if_stale, topic.fall_back)
    if isinstance(feed, _ChosenFeed):
        feed.chosen_by = topic.chosen_by
    return feed


class Replay(ChoiceSource):
    """One real tree. Where `class_of` gives a stand-in, that answers as it did in the run."""

    def __init__(
        self, analysis: Analysis, class_of: Callable[[Place], type[Node]], halts: bool
    ) -> None:
        self.analysis, outline = analysis, analysis.outline
        setting, self._clock = outline.setting, ManualClock()
        self._feeds = {key: _feed(key, it, self._clock) for key, it in setting.topics.items()}
        places = iter(outline.places)

        def substitute(spec: NodeDef, cls: type[Node]) -> type[Node]:
            return class_of(next(places))  # a tree is built in the order of its uids

        context = Context(self._clock, setting.enums, host=self)
        context.report, context.log = lambda _: None, lambda *_: None
        board = setting.make_blackboard(self._feeds)
        root = build(outline.root.spec, context, board, substitute)
        self.tree = Tree(root) if halts else _NeverHalted(root)
        self._nodes = dict(zip(outline.places, self.tree.nodes, strict=True))
        written = {board.entry(key) for key in (*outline.inputs, *outline.kept)}
        for place, node in self._nodes.items():
            written.update(node.blackboard.entry(key) for use in place.uses for key in use.writes)
        self._first_values = {entry: entry.value for entry in written}
        self._codec = NodeCodec(self.tree.nodes, {}, Freezer(Knowledge(min, bool)))
        self._goals = [node for node in self.tree.nodes if isinstance(node, AnyGoal)]
        self._recorded: dict[Label, deque[Any]] = {}
        self._transitions: list[Transition] = []
        self.tree.subscribe(lambda _, transitions: self._transitions.extend(transitions))

    def choose(self, label: Label, options: Sequence[T]) -> T:
        recorded = self._recorded.get(label)
        value: T = recorded.popleft() if recorded else options[0]
        if label[0] == ANSWER and isinstance(value, Outcome) and isinstance(label[1], int):
            path = self.analysis.outline.places[label[1] - 1].path
            self._step.answers.setdefault(path, []).append(value)
        return value

    def on_output(self, node: Node, key: str, value: Any) -> None:
        self._step.outputs.setdefault(node.node_path, {})[key] = value

    def is_as_new(self) -> bool:
        """Tell whether it can play another run. A user's node or a queue may remember the last."""
        own = (node for place, node in self._nodes.items() if place.code is CodeKind.PYTHON)
        has_queue = any(feed.events for feed in self._feeds.values())
        return not has_queue and not any(_remembers(node) for node in own)

    def play(
        self,
        claim: Claim,
        run: Run,
        gaps: Sequence[float],
        after_tick: Callable[[], None] = lambda: None,
    ) -> Played | None:
        """Return what happened, if the run's last tick breaks the claim on this tree too."""
        self.tree.context.gaps.restore((), self.tree.nodes)
        self._codec.restore((), ())
        for entry, value in self._first_values.items():
            entry.value, entry.version = value, entry.version + 1
        if watcher := watcher_of(self.tree):
            self.tree.unobserve(watcher)
        for feed in self._feeds.values():
            feed.push(MISSING)
        keys = _KeyLog(self.tree.blackboard, self.analysis.outline.names.reads(claim.rule))
        self.tree.observe(keys)
        watch(self.tree, [claim])
        steps: list[StoryStep] = []
        played: list[Sequence[Transition]] = []
        try:
            for number, (tick, gap) in enumerate(zip(run, gaps, strict=True)):
                self._prepare(tick, gap, is_first=number == 0)
                steps.append(self._step)
                played.append(self._transitions)
                if self.tree.tick() is not RUNNING and not self.analysis.outline.setting.repeats:
                    break
                for goal in self._goals:
                    goal.after_tick()
                after_tick()
            self._transitions = []
            self.tree.halt()
        except TreeError as error:
            if claim.rule.kind is Kind.NEVER_RAISES:
                is_breach = error.node == self.tree.nodes[claim.nodes[0] - 1].node_path
            else:
                is_breach = isinstance(error, RuleBroken)
            return Played(steps, played, list(keys.changes), error) if is_breach else None
        finally:
            self.tree.unobserve(keys)
            self._codec.touched.update(node.uid for node in self.tree.nodes)
            self._codec.forget()
        return None

    def _prepare(self, tick: Tick, gap: float, is_first: bool) -> None:
        self._clock.advance(gap)
        self._recorded, self._transitions = {}, []
        for choice in tick.choices:
            self._recorded.setdefault(choice.label, deque()).append(choice.value)
        fed, events = dict[str, Any](), dict[str, list[Any]]()
        for (key, _), reading in tick.readings.items():
            if isinstance(feed := self._feeds[key], _ChosenFeed):
                feed.board, feed.readings = self.tree.blackboard, tick.readings
            elif reading.age is None and not feed.events:
                feed.push(MISSING)
            elif reading.is_new and not feed.events:
                feed.push(reading.value, reading.age or 0.0)
            fed |= {} if feed.events else {key: reading.value}
        for key, value in tick.events:
            events.setdefault(key, []).append(value)
            if (queue := self._feeds[key].queue()) is not None:
                queue.put(value)
        self._step = StoryStep(gap, {}, fed, events, {}, {})
        if is_first:
            self._step.keys.update(self.start_run(self.tree.blackboard))


def _remembers(node: Node) -> Collection[str]:
    return vars(node).keys() - node.declared_state.keys() - {"child"}
