"""Refuses a tree in which a silent topic can start a node that acts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from bt_py.core.resolved import ResolvedNode
from bt_py.core.status import FAILURE
from bt_py.loader.checks.branch_facts import Branches, facts_of
from bt_py.loader.checks.silence.effects import Cause, Danger, Effect
from bt_py.loader.checks.silence.flags import flag_setters, with_flag
from bt_py.loader.checks.silence.grouping import grouped_children
from bt_py.loader.checks.silence.needs import Need, Source, effect_of_leaf, needs_of, with_needs
from bt_py.loader.checks.silence.parents import effect_of_parent
from bt_py.loader.codes import Code
from bt_py.loader.problems import Report


def check_silence(root: ResolvedNode, branches: Branches, report: Report, in_use: bool) -> None:
    """Report one problem for each topic whose silence is dangerous."""
    # In groups a wide chain is judged quickly, but a little too strictly.
    quick = _Layout(root, branches, lambda node: grouped_children(node, branches))
    suspects = list(filter(quick.danger, quick.sources))
    if not suspects:
        return
    exact = _Layout(root, branches, lambda node: node.children)
    for source in suspects:
        if (danger := exact.danger(source)) is None:
            continue
        message = _describe(source, danger)
        if source.offers_choice:
            report.error_if_used(Code.SILENCE_STARTS_ACTION, in_use, danger.actor, message)
        elif facts_of(danger.parent).goes_on_after is FAILURE:  # Nav2 means its recoveries
            report.warn(Code.SILENCE_STARTS_ACTION, danger.actor, message)


class _Layout:
    """One tree's nodes. They are known by their number, and a parent's is the lower."""

    def __init__(
        self,
        root: ResolvedNode,
        branches: Branches,
        children_of: Callable[[ResolvedNode], list[ResolvedNode]],
    ) -> None:
        self._branches = branches
        self._nodes, self._parents = [root], [0]
        self._children: list[range] = []
        self._needs: dict[str, list[tuple[int, Need]]] = defaultdict(list)
        self._undisturbed: dict[int, Effect] = {}
        """The effect on a branch that does not need the topic, by the `id` of its NodeDef."""
        for number, node in enumerate(self._nodes):
            children = children_of(node)
            self._children.append(range(len(self._nodes), len(self._nodes) + len(children)))
            self._nodes += children
            self._parents += [number] * len(children)
            for need in needs_of(node):
                self._needs[need.source.topic].append((number, need))
        self._flag_setters = flag_setters(self._nodes if self._needs else [])
        uses = (need for group in self._needs.values() for _, need in group)
        self.sources = dict.fromkeys(need.source for need in uses if need.cause is Cause.BLIND)
        """The topics for which the user has not said what silence means."""
        for number in reversed(range(len(self._nodes))) if self.sources else ():
            if (identity := id(self._nodes[number].spec)) not in self._undisturbed:
                self._undisturbed[identity] = self._effect(number, {}, [])

    def danger(self, source: Source) -> Danger | None:
        """Return a node that acts and that this topic's silence can start, if there is one."""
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
