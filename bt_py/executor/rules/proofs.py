"""Gives the prover what the parameters say. The command, the kit and the executor all use this."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from bt_py.core.data.blackboard import MISSING
from bt_py.core.data.values import port_type
from bt_py.core.errors import TreeError
from bt_py.core.model import NOTHING, NodeDef
from bt_py.loader import Factory
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.config.settings import Settings
from bt_py.verify.model.setting import Inputs, Setting, Topic
from bt_py.verify.rules import Rule

if TYPE_CHECKING:  # a node that has no rules does not load the prover
    from bt_py.verify.prover import Limits, Prover, Verdict

_PLAIN_MESSAGES = {"Bool": bool, "String": str, "Float": float, "Int": int, "UInt": int}
_CLEAN_UP: dict[str, Any] = {
    "is_clean_up": True,
    "inputs": ("clean_up_cause", "clean_up_reason"),
    "listed": {"clean_up_cause": ("cancelled", "replaced", "failed")},
    "other_inputs": Inputs.NONE,
}


class Subject(NamedTuple):
    """A tree to verify. A mission's has the keys that its goal writes, as far as they are known."""

    name: str
    root: NodeDef
    inputs: Collection[str] = ()
    other_inputs: Inputs = Inputs.NONE
    values: Mapping[str, Any] = NOTHING
    """First values, besides those of the parameters."""
    reset_keys: Collection[str] | None = None
    """If its blackboard is kept from one run to the next: the only keys that are emptied."""

    def with_inputs(self, keys: Collection[str]) -> Subject:
        """Return it with further keys that start with any value."""
        return self._replace(inputs=(*self.inputs, *keys))


def subject_for(name: str, root: NodeDef, inputs: Collection[str] | None) -> Subject:
    """Describe a tree whose goals write `inputs`. None is any key."""
    return Subject(name, root, tuple(inputs or ()), Inputs.ANY if inputs is None else Inputs.NONE)


def make_provers(
    subjects: Sequence[Subject],
    settings: Settings,
    factory: Factory,
    *,
    may_run_actions: bool = False,
) -> list[Prover]:
    """Return a prover for each tree."""
    from bt_py.verify.prover import Prover

    shared = Setting(
        topics={key: _topic(feed) for key, feed in settings.topics.items()},
        values=settings.initial_values(),
        data={key: file.content.entry(key).value for key, file in settings.data_files.items()},
        kept=getattr(settings, "keep", ()),
        enums=dict(factory.enums),
        robot_classes=tuple(factory.robot_classes),
        repeats=getattr(settings, "on_finish", "") == "repeat",
    )
    missions = getattr(settings, "missions", {}).values()
    clean_ups = {each.clean_up for each in missions if each.clean_up}

    def make(subject: Subject) -> Prover:
        setting = shared._replace(
            values={**shared.values, **subject.values},
            inputs=subject.inputs,
            other_inputs=subject.other_inputs,
            reset_keys=subject.reset_keys,
        )
        if subject.name in clean_ups and subject.other_inputs is not Inputs.NONE:
            setting = setting._replace(**_CLEAN_UP)
        rules = settings.rules.values()
        return Prover(subject.name, subject.root, setting, rules, may_run_actions)

    provers = list(map(make, subjects))
    of_any_type = {key for each in provers for key in each.world.analysis.of_any_type}
    for prover in provers:
        prover.world.analysis.of_any_type = of_any_type
    by_name = {subject.name: prover for subject, prover in zip(subjects, provers, strict=True)}
    for each in missions:
        if each.clean_up in by_name and each.tree in by_name:
            by_name[each.clean_up].comes_after.append(by_name[each.tree])
    for each in missions:
        if each.clean_up in by_name and each.tree not in by_name:  # it may follow any tree
            by_name[each.clean_up].comes_after.clear()
    return provers


def _topic(feed: FeedSettings) -> Topic:
    """Describe a feed. No message type is loaded, so that a verdict is the same without ROS."""
    plain = re.fullmatch(r"(?:std_msgs|example_interfaces)/(?:msg/)?([A-Za-z]+)\d*", feed.type)
    kind = _PLAIN_MESSAGES.get(plain[1]) if plain and feed.field == "data" else None
    if_stale = feed.if_stale
    if kind is not None and if_stale is not MISSING:
        try:
            if_stale = port_type(kind).convert(if_stale, {})
        except ValueError as error:
            raise TreeError(f"topic {feed.topic}: if_stale: {error}") from None
    bounds = None
    if kind is int and (width := re.search(r"(U?)Int(\d+)$", feed.type)):
        count = 2 ** int(width[2])
        bounds = (0, count - 1) if width[1] else (-count // 2, count // 2 - 1)
    options = feed.fall_back, feed.events, feed.chosen_by, feed.field, feed.select, feed.select_in
    return Topic(feed.topic, feed.max_age, if_stale, kind, bounds, *options)


def judge_all(
    provers: Sequence[Prover], rules: Sequence[Rule], limits: Limits
) -> Iterator[tuple[Verdict, int]]:
    """Yield each rule's worst verdict on some trees, with that tree's number, once it is known."""
    from bt_py.verify.prover import Status, Verdict

    worst = {rule.name: (Verdict(rule, Status.HOLDS), 0) for rule in rules}
    # With the largest tree last, most verdicts are final as soon as it gives them.
    ordered = sorted(enumerate(provers), key=lambda pair: len(pair[1].world.outline.places))
    for number, prover in ordered:
        for verdict in prover.judge_all([each.rule for each, _ in worst.values()], limits):
            name = verdict.rule.name
            if verdict.story or worst[name][0].holds:
                worst[name] = verdict._replace(tree=prover.name), number
            if verdict.story or prover is ordered[-1][1]:
                yield worst.pop(name)
