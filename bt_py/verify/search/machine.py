"""A tree of real nodes and stand-ins that can make every possible tick from any of its states."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from bt_py.core.context import Context
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.record import TickRecord, current_tick
from bt_py.core.resolved import port_value
from bt_py.core.status import RUNNING, Status
from bt_py.core.tree import MAX_RETRIES
from bt_py.nodes.decorators import SubTree
from bt_py.nodes.leaves import Script, ScriptCondition
from bt_py.nodes.resumable import Resumable
from bt_py.verify.model.stand_ins import AnyAction, AnyBranch, AnyGoal, AnyLeaf
from bt_py.verify.rules import Claim, Kind
from bt_py.verify.search.failures import CHAINS
from bt_py.verify.search.feeds import FreeClock
from bt_py.verify.search.freezing import Freezer, NodeCodec
from bt_py.verify.search.gaps import AnyGaps
from bt_py.verify.search.junctions import Junction
from bt_py.verify.search.observers import Answer, make_observers
from bt_py.verify.search.parts import Part
from bt_py.verify.search.pauses import Pauses
from bt_py.verify.search.ports import connect_ports
from bt_py.verify.search.states import NODES, Content, Saved, StateCodec, nodes_in
from bt_py.verify.search.ticks import Tick
from bt_py.verify.search.world import Mode, Preferred, Ways, World
from bt_py.verify.symbolic.scripts import ProofScript
from bt_py.verify.watcher import RuleWatcher, runs_only_if_running

_LEAVES = (AnyAction, AnyBranch, AnyLeaf)
_FAIL_WITHOUT_DATA = {AnyAction, AnyLeaf, Script, ScriptCondition, SubTree, Resumable, *CHAINS}
Leg = tuple[Saved | None, Sequence[int], Ways | None]


class Unexplorable(Exception):
    """A node has raised what no tree should cause. A proof must not take that for a run's end."""


class Machine:
    """Its state is that of its nodes, and the values of the entries that its mode follows.

    `marks` are the numbers at which what is known of counters is kept, unless all are listed.
    """

    def __init__(
        self,
        world: World,
        root: Part,
        mode: Mode,
        followed: Collection[Any],
        marks: Sequence[int] | None = None,
    ) -> None:
        self.world, self._mode, self._marks = world, mode, marks
        self._context = Context(enums=world.outline.setting.enums, host=world)
        self._context.report, self._context.log = lambda _: None, lambda *_: None
        self._gaps = self._context.gaps = world.new_gaps(mode)
        self.parts: dict[int, Part] = {}
        self.nodes: list[Node] = []
        self.root = self._build(root)
        self._goals = [node for node in self.nodes if isinstance(node, AnyGoal)]

        first_values = world.outline.first_values
        entries = [entry for entry in followed if entry in first_values]
        for entry in entries:
            entry.value = first_values[entry]
        ignored = {node: "count" for node in self.nodes if self._counts_for_nothing(node)}
        is_rough = isinstance(self._gaps, AnyGaps) and not mode.in_story
        of_one_kind = world.failures.of_one_kind if is_rough else ()
        self._final: Collection[int] = ()
        self._doomed: Collection[int] = ()
        self._plain: Collection[int] = ()
        freezer = Freezer(world.known)
        nodes = NodeCodec(self.nodes, ignored, freezer, of_one_kind)
        self._pauses = Pauses(self.nodes, world, is_rough)
        pausers = self._pauses.apart
        self._codec = StateCodec(nodes, pausers, entries, freezer, world.known, world.on_use)
        self.entries = self._codec.entries
        self._first_state = self._codec.save(None)
        for pauser in pausers:
            pauser.child.execute = partial(self._enter_work, pauser)  # type: ignore[method-assign]
        self._junctions = {it: Junction(it, world) for it in pausers if Junction.suits(it, world)}
        self._routes: dict[Content, list[Leg]] = {}
        """By what the nodes hold in the middle of a tick: one way to get there."""
        self._legs: list[Leg] = []
        self._legs_done = self._answers_before = 0
        self._middle: Saved | None = None
        self._answers: list[Answer] = []
        self.entered: set[int] = set()
        """The uids of the nodes whose own code has run in the last tick."""
        self._observers = make_observers(self.nodes, (self._answers, self.entered), world)
        for node in self.nodes:
            node._node_observers = (self._observers[node.uid],)
        self._pauses.watch_departures(self.parts)
        self._watcher = RuleWatcher((), {}, world.outline.board, {})
        self.claims: Sequence[Claim] = ()
        self.ticks_made = 0
        self._awaited: list[int] = []
        """The uids of the nodes after which `only_after` lets another start."""

    def _build(self, part: Part) -> Node:
        place, children = part.place, tuple(map(self._build, part.children))
        context = self._context.with_clock(FreeClock(self.world, place.uid))
        node = part.cls.create(part.spec, context, place.board, children)
        node.uid, node.name_in_path = place.uid, place.name_in_path
        if isinstance(node, AnyBranch) and part.answers is not None:
            node.answers = part.answers
        elif not self._mode.in_story:
            connect_ports(node, place)
        for child in children:
            child.parent = node
        self.parts[place.uid] = part
        self.nodes.append(node)
        return node

    def _counts_for_nothing(self, node: Node) -> bool:
        """Tell whether this is an endless loop whose count no node sees."""
        place = self.parts[node.uid].place
        is_endless = port_value(place.spec, node.node_facts.count_port) == -1
        return self._mode.in_story and is_endless and not place.writes

    def judge(self, *claims: Claim) -> None:
        """From now on, say of each tick whether it breaks one of these claims."""
        world, outline, self.claims = self.world, self.world.outline, claims
        waiting = (claim for claim in claims if claim.rule.kind is Kind.ONLY_AFTER)
        self._awaited += {uid for claim in waiting for uid in claim.others} - {*self._awaited}
        if not self._mode.in_story:
            claims = tuple(_with_proof_script(claim, world) for claim in claims)
        self._watcher.detach()
        self._routes.clear()
        self._watcher = RuleWatcher(claims, self._observers, outline.board, outline.setting.enums)
        if claims and not self._mode.in_story:
            self._note_needless_failures()

    def _note_needless_failures(self) -> None:
        """A failure can break a `whenever`, and can leave a goal to finish. Else few matter."""
        self._final = self._plain = self._doomed = ()
        kinds = {claim.rule.kind for claim in self.claims}
        if self._goals or not kinds.isdisjoint((Kind.WHENEVER, Kind.NEVER_RAISES)):
            return
        failures, parts = self.world.failures, self.parts.items()
        leaves = {uid: it.members or [it.place] for uid, it in parts if it.cls in _LEAVES}
        named = (self.parts[uid].spec for claim in self.claims for uid in claim.nodes)
        is_strong = Kind.ALWAYS in kinds or any(claim.is_lifted for claim in self.claims)
        needs_running = not is_strong and all(map(runs_only_if_running, named))
        if needs_running or failures.ends_quietly:
            self._final = {uid for uid, it in leaves.items() if it[-1].uid in failures.final}
        if needs_running:
            simple = (uid for uid, it in parts if it.cls in _FAIL_WITHOUT_DATA)
            self._doomed = failures.final.intersection(simple)
        if type(self._gaps) is AnyGaps:  # the others note each lack of data
            self._plain = {uid for uid, it in leaves.items() if failures.is_plain(it)}

    def ticks(
        self,
        state: Saved | None,
        preferred: Preferred | None = None,
        goes_astray: Callable[[Tick], int | None] = lambda _: None,
        starts: Iterable[Sequence[int]] = ((),),
    ) -> Iterator[Tick]:
        """Yield every tick from a state, or from the start of a run.

        `goes_astray` may find a tick needless, and all others that share so many of its choices.
        Only the ticks whose first choices are among the `starts` are made.
        """
        ways: Ways = {}
        for start in starts:
            plan = list(start)
            while True:
                tick = self.tick(state, plan, preferred, ways)
                shared = self.world.repeats_after
                if shared is None and (shared := goes_astray(tick)) is not None:
                    tick = tick._replace(is_needless=True)
                yield tick
                choices = list(tick.choices[:shared])
                while choices and choices[-1].index + 1 == choices[-1].count:
                    choices.pop()
                if len(choices) <= len(start):
                    break
                plan = [choice.index for choice in choices]
                plan[-1] += 1

    def tick(
        self,
        state: Saved | None,
        plan: Sequence[int],
        preferred: Preferred | None = None,
        ways: Ways | None = None,
    ) -> Tick:
        """Make the one tick that these choices lead to."""
        world = self.world
        self.ticks_made += 1
        for entry in world.outline.data.values():  # a story does not save those
            entry.value = world.outline.first_values[entry]
        world.begin_tick(self._mode, preferred)
        route = self._routes.get(state[NODES], ()) if state else ()
        self._legs = [*route, (state, plan, {} if ways is None else ways)]
        self._legs_done, self._middle, state = 0, None, self._legs[0][0]
        self._answers.clear()
        before = self._begin_leg()
        for entry in self.entries.values() if self._mode.in_story else ():
            self._codec.use_entry(entry)  # the real rule for missing data changes its class, too
        world.final, world.plain, world.doomed = self._final, self._plain, self._doomed
        world.context = self._context
        world.describe_state, world.gaps = self._describe_state, self._gaps
        self._gaps.restore(nodes_in(before).gaps, self.nodes)
        self.entered.clear()
        self._watcher.on_reset()
        succeeded: Any = nodes_in(before).more
        for uid in self._awaited:
            self._observers[uid].has_succeeded = uid in succeeded
        self._context.record, self._context.retries_left = TickRecord(), MAX_RETRIES
        error = None
        # The real rule looks at what each node has read.
        token = current_tick.set(None if isinstance(self._gaps, AnyGaps) else self._context.record)
        try:
            if state is None:
                world.start_run(world.outline.board)
            goes_on = self._step()
            self._context.record.active = None
            self._watcher.judge()
            for goal in self._goals:
                goal.after_tick()
            self._codec.nodes.touched.update(self._pauses.rewind_ways_back())
        except TreeError as raised:
            goes_on, error = False, raised
            self._codec.nodes.touched.update(node.uid for node, _ in self._context.record.errors)
        finally:
            current_tick.reset(token)
        succeeded = [uid for uid in self._awaited if self._observers[uid].has_succeeded]
        after = self._save(self._marks, succeeded) if goes_on else None
        if not goes_on:
            self._note_touched_nodes()
            self._codec.nodes.forget()
        self._codec.release_entries()
        self._gaps.restore((), self.nodes)  # other machines share the entries
        if error is not None and error.__cause__ is not None and not self._mode.in_story:
            raise Unexplorable(str(error)) from error
        is_settled = succeeded and not self._mode.in_story  # a proof is about one claim
        return Tick(
            None if is_settled else self._middle or after,
            error,
            world.made,
            self._answers[self._answers_before :],
            world.readings,
            world.events,
            world.timers,
            world.doubts,
            self._pauses.paused(),
            world.uses,
            world.repeats_after is not None,
            self._middle is not None,
        )

    def _begin_leg(self) -> Saved:
        state, plan, ways = self._legs[self._legs_done]
        self._answers_before = len(self._answers)
        self.world.begin_choices(plan, {} if ways is None else ways)
        self._codec.restore(state := state or self._first_state)
        self._pauses.departed = set(nodes_in(state).departed)
        return state

    def _enter_work(self, pauser: Resumable) -> Status:
        """Stand in for `execute`. At a junction, end the tick or go on with its next leg."""
        world, junction = self.world, self._junctions.get(pauser)
        if junction is not None:
            junction.forget_readings(self.claims)
            if self._legs_done + 1 == len(self._legs):
                more = junction.describe(self._answers, self._watcher.observers)
                self._middle = self._save(self._marks, more, pauser)
                way = (self._legs[-1][0], [choice.index for choice in world.made], None)
                self._routes.setdefault(self._middle[NODES], [*self._legs[:-1], way])
                raise TreeError("the rest of this tick starts from its middle")
            self._note_touched_nodes()
            self._codec.nodes.save()
            self._legs_done += 1
            junction.rename_readings(self._begin_leg())
        self._codec.use_work(pauser)
        self._pauses.after_loading()
        return Node.execute(pauser.child)

    def _note_touched_nodes(self) -> None:
        touched = self._codec.nodes.touched
        touched.update(self.entered, [uid for uid, _, _ in self._answers])
        touched.update([node.uid for node in self._pauses.ways_back])

    def _save(
        self, marks: Sequence[int] | None, more: Sequence[Any], entering: Resumable | None = None
    ) -> Saved:
        self._note_touched_nodes()
        with self._gaps.showing_keys:
            gaps, departed = self._gaps.save(reasons=False), frozenset(self._pauses.departed)
            return self._codec.save(marks, more, gaps, departed, entering)

    def _step(self) -> bool:
        """Tick the root, and tell whether the run goes on."""
        return self.root._tick_node() is RUNNING or self.world.outline.setting.repeats

    def _describe_state(self) -> Hashable:
        """Return all that the rest of this tick can depend on, apart from the world's choices."""
        world = self.world
        seen = tuple([each.describe() for each in self._watcher.observers])
        just_begun = frozenset(each.uid for each in world.timers if each.seconds is None)
        readings = [[name, *reading] for name, reading in world.readings.items()]
        return self._save(None, readings), self._codec.used(), seen, just_begun


def _with_proof_script(claim: Claim, world: World) -> Claim:
    if claim.rule.script is None:
        return claim
    script = ProofScript(claim.rule.script, world.evaluator, is_strict=True)
    return claim._replace(rule=claim.rule._replace(script=script))
