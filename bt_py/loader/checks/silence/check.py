"""Refuses a tree in which a silent topic can start a node that acts."""

from __future__ import annotations

from collections import defaultdict

from bt_py.core.status import FAILURE
from bt_py.loader.checks.branch_facts import Branches, facts_of
from bt_py.loader.checks.keys import ExpandedNode
from bt_py.loader.checks.silence.effects import Cause, Danger, Effect
from bt_py.loader.checks.silence.flags import flag_setters, with_flag
from bt_py.loader.checks.silence.grouping import grouped_children
from bt_py.loader.checks.silence.needs import Need, Source, effect_of_leaf, needs_of, with_needs
from bt_py.loader.checks.silence.parents import effect_of_parent
from bt_py.loader.codes import Code
from bt_py.loader.problems import Report


class SilenceCheck:
    """Checks one tree. Its nodes are known by their number, and a parent's is the lower."""

    def __init__(self, root: ExpandedNode, branches: Branches) -> None:
        self._branches = branches
        self._nodes, self._parents = [root], [0]
        self._children: list[range] = []
        self._needs: dict[str, list[tuple[int, Need]]] = defaultdict(list)
        self._undisturbed: dict[int, Effect] = {}
        """The effect on a branch that does not need the topic, by the `id` of its NodeDef."""
        for number, node in enumerate(self._nodes):
            children = grouped_children(node, branches)
            self._children.append(range(len(self._nodes), len(self._nodes) + len(children)))
            self._nodes += children
            self._parents += [number] * len(children)
            for need in needs_of(node):
                self._needs[need.source.topic].append((number, need))
        self._flag_setters = flag_setters(self._nodes if self._needs else [])

    def report(self, report: Report, in_use: bool) -> None:
        """Report one problem for each topic whose silence is dangerous."""
        uses = (need for group in self._needs.values() for _, need in group)
        sources = dict.fromkeys(need.source for need in uses if need.cause is Cause.BLIND)
        for number in reversed(range(len(self._nodes))) if sources else ():
            if (identity := id(self._nodes[number].spec)) not in self._undisturbed:
                self._undisturbed[identity] = self._effect(number, {}, [])
        for source in sources:
            if (danger := self._danger(source)) is None:
                continue
            if source.offers_choice:
                report.error_if_used(
                    Code.SILENCE_STARTS_ACTION, in_use, danger.actor, _describe(source, danger)
                )
            elif facts_of(danger.parent).goes_on_after is FAILURE:  # Nav2 means its recoveries
                report.warn(Code.SILENCE_STARTS_ACTION, danger.actor, _describe(source, danger))

    def _danger(self, source: Source) -> Danger | None:
        needs: dict[int, list[Need]] = {}
        for number, need in self._needs[source.topic]:
            if need.source.is_silent_with(source):
                is_to_blame = need.source == source or need.cause is Cause.ASKED
                blamed = need if is_to_blame else need._replace(cause=Cause.NONE)
                needs.setdefault(number, []).append(blamed)
                while (number := self._parents[number]) not in needs:
                    needs[number] = []
        effects: dict[int, Effect] = {}
        for number in sorted(needs, reverse=True):
            effects[number] = self._effect(number, effects, needs[number])
        return effects[0].at_once.danger or effects[0].later.danger

    def _effect(self, number: int, effects: dict[int, Effect], needs: list[Need]) -> Effect:
        spec = self._nodes[number].spec
        below = [
            effects.get(child) or self._undisturbed[id(self._nodes[child].spec)]
            for child in self._children[number]
        ]
        effect = effect_of_parent(spec, below, self._branches) if below else effect_of_leaf(spec)
        effect = with_needs(spec, effect, needs)
        if id(spec) in self._flag_setters:
            return with_flag(effect)
        return effect.setting_flag() if any(each.at_once.sets_flag for each in below) else effect


def _describe(source: Source, danger: Danger) -> str:
    parent, key = danger.parent, source.key
    problem = f"if {source.topic} goes silent, {parent.label} (line {parent.line}) starts this node"
    if key:
        return (
            f"{problem}; set topics.{key}.if_stale to the value to assume, or put"
            f' <IsDataFresh key="{key}"/> before it in a ReactiveSequence, or set'
            f" topics.{key}.fall_back: true if starting it is what you want"
        )
    guard = "feed the topic to a key and put IsDataFresh before it in a ReactiveSequence"
    if not source.offers_choice:
        return f"{problem}; to prevent that, {guard}"
    return (
        f"{problem}; set the condition's if_stale to the answer to assume, or {guard},"
        ' or give the condition fall_back="true" if starting it is what you want'
    )
