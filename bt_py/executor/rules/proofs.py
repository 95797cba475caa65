"""Gives the prover what the parameters say. The command, the kit and the executor all use this."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import MISSING, Blackboard
from bt_py.core.data.values import port_type
from bt_py.core.errors import TreeError
from bt_py.core.model import NOTHING, NodeDef
from bt_py.core.tree import Tree
from bt_py.executor.missions.inputs import blackboard_for, main_trees
from bt_py.loader import Factory
from bt_py.loader.pipeline import TreeSource, is_xml_text
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.config.settings import ExecutorSettings, Settings
from bt_py.verify.model.outline import Bare
from bt_py.verify.model.setting import Inputs, Setting, Topic
from bt_py.verify.prover import Limits, Prover, Status, Verdict
from bt_py.verify.rules import Rule

_PLAIN_MESSAGES = {"Bool": bool, "String": str, "Float": float, "Int": int, "UInt": int}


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


def subject_of(tree: Tree) -> Subject:
    """Describe a tree that has been built."""
    inputs = tree.blackboard.inputs
    others = Inputs.ANY if inputs is None else Inputs.NONE
    return Subject(tree.name, tree.root.spec, tuple(inputs or ()), others)


def read_subjects(
    settings: ExecutorSettings, factory: Factory, source: TreeSource | None, main_tree: str | None
) -> list[Subject]:
    """Read the trees that an executor would run. `source` stands in their place."""
    path = settings.tree_sources()[0] if source is None else source
    read = factory.builder(path, settings.tree_folders)

    def read_tree(name: str | None, board: Blackboard) -> Subject:
        return subject_of(read(main_tree=name, blackboard=board, substitute=lambda *_: Bare))

    subjects, folders = [], settings.tree_folders
    if mains := main_trees(settings, main_tree):
        roots = factory.read_trees(path, folders, settings.make_blackboard(), None, mains)
        for name, board in mains:
            inputs = None if board is None else board.inputs
            others = Inputs.UNSET if inputs is None else Inputs.NONE
            subjects.append(Subject(name, roots[name], tuple(inputs or ()), others))
    for name in [name for name, each in settings.missions.items() if each.is_execute_tree]:
        board = blackboard_for(settings, name)
        if main_tree is None and not is_xml_text(path):
            roots = factory.read_trees(path, folders, board, warn=lambda _: None)
            subjects += [Subject(each, roots[each], (), Inputs.ANY) for each in sorted(roots)]
        else:
            subjects.append(read_tree(main_tree, board))
    return subjects or [
        read_tree(main_tree or settings.main_tree or None, settings.make_blackboard())
    ]


def make_provers(
    subjects: Sequence[Subject],
    settings: Settings,
    factory: Factory,
    *,
    may_run_actions: bool = False,
    pause: Callable[[], None] = lambda: None,
) -> list[Prover]:
    """Return a prover for each tree."""
    shared = Setting(
        topics={key: _topic(feed) for key, feed in settings.topics.items()},
        values=settings.initial_values(),
        enums=dict(factory.enums),
        robot_classes=tuple(factory.robot_classes),
        repeats=getattr(settings, "on_finish", "") == "repeat",
    )
    rules = settings.rules.values()
    return [
        Prover(
            each.root,
            shared._replace(
                values={**shared.values, **each.values},
                inputs=(*each.inputs, *settings.data_files),
                other_inputs=each.other_inputs,
                reset_keys=each.reset_keys,
            ),
            rules,
            may_run_actions=may_run_actions,
            pause=pause,
        )
        for each in subjects
    ]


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
    return Topic(feed.topic, feed.max_age, if_stale, kind, kind is int and "UInt" in feed.type)


def judge_all(provers: Sequence[Prover], rule: Rule, limits: Limits) -> tuple[Verdict, int]:
    """Return the worst of a rule's verdicts on some trees, and the number of that tree."""
    worst, where = Verdict(rule, Status.HOLDS), 0
    for number, prover in enumerate(provers):
        verdict = prover.judge(rule, limits)
        if verdict.status is Status.BROKEN:
            return verdict, number
        if worst.status is Status.HOLDS:
            worst, where = verdict, number
    return worst, where
