"""A tree of real nodes and stand-ins that can make every possible tick from any of its states."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from bt_py.core.context import Context
from bt_py.core.data.blackboard import Entry
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.model import NOTHING, NodeDef
from bt_py.core.record import TickRecord
from bt_py.core.status import RUNNING
from bt_py.core.tree import MAX_RETRIES
from bt_py.verify.model.choices import Label
from bt_py.verify.model.outcomes import Answers
from bt_py.verify.model.outline import Place, constant_of
from bt_py.verify.model.stand_ins import AnyBranch, AnyGoal
from bt_py.verify.rules import Claim, Kind
from bt_py.verify.search.budget import Budget
from bt_py.verify.search.states import Saved, StateCodec
from bt_py.verify.search.witnesses import Answer, make_witnesses
from bt_py.verify.search.world import Choice, FreeClock, Reading, TimerEvent, Visits, World
from bt_py.verify.watcher import RuleBroken, RuleWatcher


class Unexplorable(Exception):
    """A node has raised what no tree should cause. A proof must not take that for a run's end."""


class Part(NamedTuple):
    """How to build one node. With `answers` it stands for all the branches in `members`."""

    place: Place
    cls: type[Node]
    spec: NodeDef
    children: Sequence[Part] = ()
    answers: Answers | None = None
    members: Sequence[Place] = ()

    @staticmethod
    def summary(members: Sequence[Place], answers: Answers) -> Part:
        """Return the part that stands for some branches with one parent."""
        return Part(members[0], AnyBranch, NodeDef("", AnyBranch), (), answers, members)


class Tick(NamedTuple):
    """One way that a tick can go. `state` is None if nothing can follow that matters."""

    state: Saved | None
    error: TreeError | None
    breaks_claim: bool
    choices: Sequence[Choice]
    answers: Sequence[Answer]
    readings: Mapping[str, Reading]
    timers: Sequence[TimerEvent]
    paused: Collection[int]
    """The uids of the Resumables that are not RUNNING after it."""


class Machine:
    """Its state is that of its nodes, and the values of the `followed` entries."""

    def __init__(
        self,
        world: World,
        root: Part,
        followed: Collection[Entry],
        *,
        in_story: bool = False,
        checks_inputs: bool = False,
    ) -> None:
        self.world, self._followed = world, followed
        self._in_story, self._checks_inputs = in_story, checks_inputs or in_story
        self._context = Context(enums=world.outline.setting.enums, host=world)
        self._context.report, self._context.log = lambda _: None, lambda *_: None
        self.parts: dict[int, Part] = {}
        self.nodes: list[Node] = []
        self.root = self._build(root)
        self._answers: list[Answer] = []
        self._witnesses = make_witnesses(self.nodes, self._answers, world)
        for node in self.nodes:
            node._node_observers = (self._witnesses[node.uid],)
        self._goals = [node for node in self.nodes if isinstance(node, AnyGoal)]
        self._pausers = [node for node in self.nodes if node.node_facts.pauses_child]

        entries = [entry for entry in followed if entry in world.first_values]
        real = (part.place for part in self.parts.values() if part.answers is None)
        self._unread = {entry for place in real for entry in place.writes()}.difference(followed)
        for entry in entries:
            entry.value = world.first_values[entry]
        ignored = {node: "count" for node in self.nodes if self._counts_for_nothing(node)}
        self._keeper = StateCodec(self.nodes, entries, ignored)
        self._first_state = self._keeper.save()
        self._watcher = RuleWatcher((), {}, world.outline.board, {})
        self._claim: Claim | None = None

    def _build(self, part: Part) -> Node:
        place, children = part.place, tuple(map(self._build, part.children))
        context = self._context.with_clock(FreeClock(self.world, place.uid))
        node = part.cls.create(part.spec, context, place.board, children)
        node.uid, node.name_in_path = place.uid, place.name_in_path
        if isinstance(node, AnyBranch) and part.answers is not None:
            node.answers = part.answers
        for child in children:
            child.parent = node
        self.parts[place.uid] = part
        self.nodes.append(node)
        return node

    def _counts_for_nothing(self, node: Node) -> bool:
        """Tell whether this is an endless loop whose count no node sees."""
        place = self.parts[node.uid].place
        is_endless = str(constant_of(place, node.node_facts.count_port)).strip() == "-1"
        return is_endless and place.writes().isdisjoint(self._followed)

    def judge(self, claim: Claim) -> None:
        """From now on, say of each tick whether it breaks this claim."""
        outline = self.world.outline
        self._watcher.detach()
        self._watcher = RuleWatcher([claim], self._witnesses, outline.board, outline.setting.enums)
        self._claim = claim

    def ticks(
        self,
        state: Saved | None,
        budget: Budget,
        preferred: Mapping[Label, Any] = NOTHING,  # type: ignore[assignment]
        goes_astray: Callable[[Tick], int | None] = lambda _: None,
        ways: dict[Hashable, Hashable] | None = None,
    ) -> Iterator[Tick]:
        """Yield every tick from a state, or from the start of a run.

        `goes_astray` may refuse a tick, and all others that share so many of its choices.
        Calls that share `ways` leave out ticks that go on as one in an earlier call did.
        """
        plan: list[int] = []
        visits = Visits(state, {} if ways is None else ways)
        while True:
            budget.spend()
            tick = self.tick(state, plan, preferred, visits)
            shared = self.world.repeats_after
            if shared is None and (shared := goes_astray(tick)) is None:
                yield tick
            choices = list(tick.choices[:shared])
            while choices and choices[-1].index + 1 == choices[-1].count:
                choices.pop()
            if not choices:
                return
            plan = [choice.index for choice in choices]
            plan[-1] += 1

    def tick(
        self,
        state: Saved | None,
        plan: Sequence[int],
        preferred: Mapping[Label, Any],
        visits: Visits,
    ) -> Tick:
        """Make the one tick that these choices lead to."""
        world = self.world
        world.in_story, world.checks_inputs = self._in_story, self._checks_inputs
        world.followed = None if self._in_story else self._followed
        world.describe_state = self._describe_state
        self._keeper.restore(state or self._first_state)
        for entry in self._unread:
            entry.value = None  # which any assignment can overwrite
        world.begin_tick(plan, preferred, visits)
        if state is None:
            world.write_inputs(world.outline.board)
        self._answers.clear()
        self._context.record = TickRecord()
        self._watcher.on_reset()
        self._context.retries_left = MAX_RETRIES
        error = None
        try:
            goes_on = self._step()
            self._watcher.judge()
            for goal in self._goals:
                goal.after_tick()
        except TreeError as raised:
            goes_on, error = False, raised
            if raised.__cause__ is not None and not self._in_story:
                raise Unexplorable(str(raised)) from raised
        after = self._keeper.save()
        return Tick(
            after if goes_on and not self._is_settled() else None,
            error,
            error is not None and self._breaks_claim(error),
            world.made,
            self._answers.copy(),
            world.readings,
            world.timers,
            [node.uid for node in self._pausers if node.node_status is not RUNNING],
        )

    def _step(self) -> bool:
        """Tick the root, and tell whether the run goes on."""
        return self.root._tick_node() is RUNNING or self.world.outline.setting.repeats

    def _is_settled(self) -> bool:
        """Tell whether the rest of the run cannot break the claim. So no state needs a history."""
        claim = self._claim
        if claim is None or claim.rule.kind is not Kind.ONLY_AFTER:
            return False
        return any(self._witnesses[uid].has_succeeded for uid in claim.others)

    def _breaks_claim(self, error: TreeError) -> bool:
        if self._claim is not None and self._claim.rule.kind is Kind.NEVER_RAISES:
            return error.node == self.parts[self._claim.nodes[0]].place.path
        return isinstance(error, RuleBroken)

    def _describe_state(self) -> Hashable:
        """Return all that the rest of this tick can depend on, apart from the world's choices."""
        seen = tuple([each.describe() for each in self._watcher.witnesses])
        just_begun = frozenset(each.uid for each in self.world.timers if each.seconds is None)
        return self._keeper.save(), seen, just_begun
