"""Turns what a search has found into a story, if the real tree agrees with it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple

from bt_py.core.context import Context
from bt_py.core.data.blackboard import Entry
from bt_py.core.engine.long_actions import ThreadedAction
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.result import Failure
from bt_py.monitor.log.names import ShortNames
from bt_py.verify.model.choices import OUTPUT
from bt_py.verify.model.exposure import may_write_any_key
from bt_py.verify.model.outcomes import Outcome
from bt_py.verify.model.outline import CodeKind, Place, inputs_of
from bt_py.verify.model.stand_ins import class_in_story, is_python_action, stand_in_for
from bt_py.verify.rules import Claim, Kind
from bt_py.verify.search.machine import Machine
from bt_py.verify.search.parts import Part
from bt_py.verify.search.ticks import Run
from bt_py.verify.search.world import Mode, World
from bt_py.verify.stories.messages import why_no_messages_fit
from bt_py.verify.stories.replay import Played, Replay
from bt_py.verify.stories.schedule import schedule
from bt_py.verify.stories.steps import StoryStep
from bt_py.verify.stories.telling import tell


class Story(NamedTuple):
    """A run that breaks a claim on the real tree. `lines` tell it, and `steps` have it as data."""

    lines: Sequence[str]
    steps: Sequence[StoryStep]
    claim: Claim
    run: Run
    gaps: Sequence[float]
    real_actions: Collection[Place]


class Contradicted(Exception):
    """The real tree does not do what a run says. The message tells why."""


def _refuse_made_up_writes(ran: Collection[Place], read: Collection[Entry]) -> None:
    """Raise if a story rests on what a ROS node's own code writes, and not its server."""
    for place in ran:
        for use in place.ports if place.code is CodeKind.ROBOT else ():
            for key, entry in use.writes.items():
                if not use.attribute and entry in read:
                    raise Contradicted(
                        f"a proof does not know what {place.name_in_path} writes to '{key}';"
                        " keep a key of your own with a script"
                    )


def _possible_writers(ran: Collection[Place]) -> set[Place]:
    """Return the Python actions that may have written any key. A thread must not."""
    actions = (each for each in ran if not issubclass(each.cls, ThreadedAction))
    return {each for each in actions if is_python_action(each) and may_write_any_key(each)}


def _unless_it_writes(places: Collection[Place]) -> str:
    names = ", ".join(sorted({place.spec.id for place in places}))
    return (
        f"it breaks unless the Python code of {names} writes a key through self.blackboard; use an"
        " Output port for that, and say in the class that there is no more: also_writes = ()"
    )


class StoryFinder:
    """If it `may_run_actions`, it runs a Python action that a story needs to fail or to output."""

    def __init__(self, world: World, may_run_actions: bool) -> None:
        self._world, self._may_run_actions = world, may_run_actions
        self._replay: Replay | None = None

    @cached_property
    def _names(self) -> ShortNames:
        return ShortNames(self._world.outline.places)

    @cached_property
    def _needing_ros(self) -> set[Place]:
        """The Python nodes that cannot be built here. Their code can contradict no story."""
        found = set()
        context = Context(enums=self._world.outline.setting.enums)
        for place in self._world.outline.places:
            is_run = place.code is CodeKind.PYTHON and not is_python_action(place)
            if is_run and place.cls.declared_resources:
                found.add(place)
            elif is_run and not place.children and place.cls.__init__ is not object.__init__:
                try:
                    place.cls.create(place.spec, context, place.board)
                except TreeError:
                    found.add(place)
        return found

    def _class_of(self, real_actions: Collection[Place], place: Place) -> type[Node]:
        if place in self._needing_ros:
            return stand_in_for(place)
        return place.cls if place in real_actions else class_in_story(place)

    def new_machine(self) -> Machine:
        """Build the whole tree, with its own scripts and the real code of Python conditions."""

        def part(place: Place) -> Part:
            return Part(place, self._class_of((), place), place.spec, [*map(part, place.children)])

        root = part(self._world.outline.root)
        mode = Mode(lambda _: True, in_story=True, only_likely=True)
        data = self._world.outline.data.values()
        changing = [entry for entry in self._world.outline.first_values if entry not in data]
        return Machine(self._world, root, mode, changing)

    def new_replay(self, real_actions: Collection[Place], halts: bool = True) -> Replay:
        """Build the real tree afresh."""
        return Replay(self._world.analysis, partial(self._class_of, real_actions), halts)

    def confirm(self, claim: Claim, run: Run) -> Story:
        """Replay a run of such a machine, and return its story or raise Contradicted."""
        analysis = self._world.analysis
        gaps = schedule(run, analysis.outline.places)
        if gaps is None:
            raise Contradicted(
                "it breaks if timers can end in any order, but their lengths forbid the order"
                " that was found; add a guard that does not rest on time"
            )
        if cause := why_no_messages_fit(run, analysis.outline.setting.topics):
            raise Contradicted(cause)
        self._refuse_twin_readers(run)
        self._refuse_unknown_guards(claim, run)
        ran = {analysis.outline.places[uid - 1] for tick in run for uid, _, _ in tick.answers}
        read = self._read_by_scripts(claim, ran)
        _refuse_made_up_writes(ran, read)
        writers = set() if read.isdisjoint(analysis.exposed) else _possible_writers(ran)
        if writers and (claim.rule.kind is Kind.NEVER_RAISES or not self._may_run_actions):
            raise Contradicted(_unless_it_writes(writers))
        doubted = self._doubted_actions(run) | writers
        names = ", ".join(sorted(place.name_in_path for place in doubted))
        threaded = any(issubclass(place.cls, ThreadedAction) for place in doubted)
        needs_ros = any(place.cls.declared_resources for place in doubted)
        if doubted and (threaded or needs_ros or not self._may_run_actions):
            raise Contradicted(
                f"it breaks if {names} can fail or give any output, and that Python code is not"
                " run here; guard against that in the tree"
            )
        if writers:
            return self._confirm_with_writers(claim, run, gaps, doubted)
        if doubted:
            replay = self.new_replay(doubted)
        else:
            if self._replay is None or analysis.exposed or not self._replay.is_as_new():
                self._replay = self.new_replay((), halts=False)
            replay = self._replay
        played = replay.play(claim, run, gaps)
        if played is None:
            whose = f"the code of {names}" if doubted else "the real tree"
            raise Contradicted(f"a run was found that breaks it, but {whose} did not do that")
        return self._story(claim, run, gaps, played, doubted)

    def _confirm_with_writers(
        self, claim: Claim, run: Run, gaps: Sequence[float], real: Collection[Place]
    ) -> Story:
        played = None
        with suppress(TreeError):  # such as a node that cannot be built without ROS
            played = self.new_replay(real).play(claim, run, gaps)
        if played is None:
            raise Contradicted(_unless_it_writes(list(filter(may_write_any_key, real))))
        return self._story(claim, run, gaps, played, real)

    def _story(
        self, claim: Claim, run: Run, gaps: Sequence[float], played: Played, real: Collection[Place]
    ) -> Story:
        lines = tell(self._world.analysis, self._names, claim, run, gaps, played)
        return Story(
            lines, played.steps, claim, run[: len(played.steps)], gaps[: len(played.steps)], real
        )

    def _read_by_scripts(self, claim: Claim, ran: Collection[Place]) -> set[Entry]:
        """Return the entries that the claim and these nodes' scripts read."""
        outline = self._world.outline
        read = self._world.analysis.reads(claim.rule.script)
        if claim.rule.kind is Kind.NEVER_RAISES:
            read |= outline.places[claim.nodes[0] - 1].reads
        for place in ran:
            for use in place.deciding_uses():
                read |= inputs_of(use, place.board) if use.by_script else set()
        return read

    def _refuse_unknown_guards(self, claim: Claim, run: Run) -> None:
        """Raise if code that is not run has just answered, and may test what the script does."""
        for uid, _, _ in run[-1].answers if claim.rule.script else ():
            if (place := self._world.outline.places[uid - 1]) in self._needing_ros:
                raise Contradicted(
                    f"a proof does not know what {place.name_in_path} tests, since its code needs"
                    " ROS; use guarded_by, or write the guard as a script"
                )

    def _refuse_twin_readers(self, run: Run) -> None:
        """Raise if a stand-in has answered for a topic that the run reads in another way too."""
        outline = self._world.outline
        for tick in run if self._topic_of else ():
            read = {outline.setting.topics[key].name.lstrip("/") for key, _ in tick.readings}
            answers: dict[str, object] = {}
            for uid, result, _ in tick.answers:
                topic, outcome = self._topic_of.get(uid), Outcome.of(result)
                if topic and (topic in read or answers.setdefault(topic, outcome) is not outcome):
                    raise Contradicted(
                        f"a proof does not know what {outline.places[uid - 1].name_in_path} makes"
                        f" of the topic {topic}; use guarded_by, or a script on the fed key"
                    )

    @cached_property
    def _topic_of(self) -> dict[int, str]:
        return {
            place.uid: use.argument.text.lstrip("/")
            for place in self._world.outline.places
            if place.code is CodeKind.ROBOT and place.cls.reads_topic
            for use in place.ports
            if use.attribute in ("topic_name", "battery_topic")
        }

    def _doubted_actions(self, run: Run) -> set[Place]:
        """Return the Python actions of which the run needs more than that they work."""
        uids = set[object]()
        for tick in run:
            uids.update(uid for uid, result, _ in tick.answers if isinstance(result, Failure))
            values = (each for each in tick.choices if each.count > 1 and each.label[0] == OUTPUT)
            uids.update(each.label[1] for each in values if isinstance(each.label[-1], tuple))
        places = self._world.outline.places
        found = (places[uid - 1] for uid in uids if isinstance(uid, int))
        return set(filter(is_python_action, found))
