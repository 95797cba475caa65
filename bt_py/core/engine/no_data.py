"""Keeps the guarantee that no data is never "yes", for every node and every control.

A node that fails for lack of data opens a *gap*: the tree does not know what it would have said.

- A control that goes on after that failure steps over the gap. No node that acts may run there.
- When the control ends, the gap moves up to its parent, whatever the control made of the failure.
  Only a success that every value would have given too, such as ForceSuccess's, closes it.
- The keys that the failure has kept from being written have no data either.

All that ends when the node answers after all. A loop or a retry also starts its next round once the
topics are back. `gap_rules` has what differs between controls.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from bt_py.core.data.blackboard import Entry
from bt_py.core.data.feed import current_clean_up
from bt_py.core.engine import gap_rules as rules
from bt_py.core.engine.gap_rules import Gap, below, upwards
from bt_py.core.engine.unknown_keys import SavedKey, UnknownKeys
from bt_py.core.record import AnyNode
from bt_py.core.result import Failure, Result
from bt_py.core.status import RUNNING, SUCCESS

SavedGap = tuple[int, str, int, tuple[str, ...], bool, bool, bool]
SavedGaps = tuple[()] | tuple[tuple[SavedGap, ...], tuple[SavedKey, ...]]


class _Block:
    """Counts the `with` blocks that are in it."""

    depth = 0

    def __enter__(self) -> None:
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1


class Gaps:
    """The gaps of one tree."""

    def __init__(self) -> None:
        self.exist = False
        """Whether there is a gap or a key without data. Then no node may take a shortcut."""
        self.showing_keys = _Block()
        """For an observer to enter, since rules judge the values that the keys have."""
        self._below: dict[AnyNode, dict[AnyNode, Gap]] = {}
        """For each control, the gaps of its children."""
        self._keys = UnknownKeys(self._why_unknown)
        self._in_halt_hook: list[AnyNode] = []

    # What the engine asks.

    def why_blocked(self, node: AnyNode) -> str:
        """Say why a node that acts must not run now, if it must not."""
        for gap in list(self._stepped_over(node)):
            if not rules.is_left_behind(gap, node, self._keys.hidden_by(gap.source)):
                return f"it must not run without {_explain(gap.reason, node)}"
            self._close(gap)
        return ""

    def _why_unknown(self, entry: Entry, source: AnyNode, reason: str, reader: AnyNode) -> str:
        clean_up = current_clean_up.get()
        is_halting = clean_up is not None and not clean_up.only_after_no_data
        if is_halting or self.showing_keys.depth or reader is source or reader._only_writes(entry):
            return ""
        way_up, around_source = upwards(reader), upwards(source)
        if any(self._is_allowed(each) and each not in around_source for each in way_up):
            return ""
        # Within the gap nothing acts, and the reader may be on the way to closing it.
        for gap in self._through(source):
            if gap.branch in way_up or gap in self._stepped_over(reader):
                return ""
        return f"no data in '{entry.key}', which depends on {_explain(reason, reader)}"

    def _stepped_over(self, node: AnyNode) -> Iterator[Gap]:
        """Yield the gaps without which this node might not be running."""
        way_up = upwards(node)
        child_of = {}
        for child in way_up:
            if self._is_allowed(child):
                break
            child_of[child.parent] = child
        for control, gaps in self._below.items():
            fork = next(each for each in upwards(control) if each in way_up)
            if fork in child_of and not rules.runs_all_children(fork):
                for gap in gaps.values():
                    # A node that is tried again must be able to show that it has data now.
                    if gap.source not in way_up and rules.leads_to(gap, child_of[fork], node):
                        yield gap

    def _is_allowed(self, node: AnyNode) -> bool:
        return node.spec.runs_without_data or node in self._in_halt_hook

    @contextmanager
    def in_halt_hook(self, node: AnyNode) -> Iterator[None]:
        """Let a branch run for a halt hook, which must get to its end."""
        self._in_halt_hook.append(node)
        try:
            yield
        finally:
            self._in_halt_hook.pop()

    # What the engine reports.

    def on_result(self, node: AnyNode, result: Result) -> None:
        """Open, move and close gaps, as a node has answered."""
        if result is RUNNING:
            self._on_running(node)
        else:
            self._on_finished(node, result)
        self._update(node)

    def on_halt(self, node: AnyNode) -> None:
        """Close the gaps that a halted control was stepping over, and a halted node's wait."""
        self._below.pop(node, None)
        if (gap := self._below.get(node.parent, {}).get(node)) and gap.waits:
            self._close(gap)
        self._update(node)

    def _on_running(self, node: AnyNode) -> None:
        failure = None if node.children else node._unanswered()
        if failure is not None and not rules.is_allowed(failure):
            if node.parent is not None and not self._through(node):
                self._open(Gap(node, str(failure), node, waits=True, failed=False))
        elif node._unanswered() is None:
            self._on_answer(node)
        if node.parent is not None and rules.runs_children_at_once(node.parent):
            for control, gaps in list(self._below.items()):  # its siblings may read what is late
                for gap in gaps.values() if node in upwards(control) else ():
                    self._hide(gap, (each for each in below([node]) if each.uid > gap.source.uid))
            if own := self._below.get(node.parent, {}).get(node):
                self._hide(own, [node])

    def _on_finished(self, node: AnyNode, result: Result) -> None:
        cause = next(self._stepped_over(node), None)
        gap = self._carry_up(node, result) or rules.new_gap(node, result)
        if gap is None:
            self._on_answer(node)
            if not node.node_facts.runs_child_once:  # which only repeats what it has heard
                for bypassed in self._through(node):
                    self._close(bypassed)
        elif node.parent is None:
            if isinstance(result, Failure):  # the run has failed, and so has claimed nothing
                self._keys.reveal(gap.source)
        else:
            writers = below([node]) if gap.source is node else [node]
            if cause is not None and not cause.waits:
                gap = gap._replace(source=cause.source, reason=cause.reason, feeds=cause.feeds)
            is_first = all(each.uid >= node.uid for each in self._below.get(node.parent, ()))
            self._open(gap)
            self._hide(gap, writers)
            if is_first:  # else an earlier sibling's gap has hidden their keys
                self._hide(gap, below(rules.left_out(node)))
        if cause is not None:
            self._hide(cause, [node])  # with data, it might not have run
            if result is SUCCESS and not node.children:
                self._close_what_it_has_tested(node)

    def _on_answer(self, node: AnyNode) -> None:
        """Forget what has followed from an earlier failure of this very node."""
        self._keys.reveal(node)
        for gaps in list(self._below.values()):
            for gap in [each for each in gaps.values() if each.source is node]:
                self._close(gap)

    def _close_what_it_has_tested(self, test: AnyNode) -> None:
        """Let a recovery go on once it has waited for the very topic that was silent."""
        readings = test.context.record.reads.get(test, {})
        fresh = {key for key, reading in readings.items() if not reading.missing}
        if test.node_kind == "Condition" or test.node_facts.tests_freshness:
            for gap in list(self._stepped_over(test)):
                if gap.feeds and fresh.issuperset(gap.feeds):
                    self._close(gap)
                    self._keys.reveal(gap.source)
                    self._hide(gap, [gap.source])

    def _carry_up(self, control: AnyNode, result: Result) -> Gap | None:
        """Make one gap of those that a control has stepped over, unless its success closes them."""
        held = list(self._below.pop(control, {}).values())
        return rules.carried_up(held, control, result) if held else None

    # The tables.

    def _through(self, node: AnyNode) -> list[Gap]:
        """Return the gaps that have come up through this node, or from it."""
        above = (self._below.get(each.parent, {}).get(each) for each in upwards(node))
        return [gap for gap in above if gap is not None and node in upwards(gap.source)]

    def _open(self, gap: Gap) -> None:
        self._below.setdefault(gap.branch.parent, {})[gap.branch] = gap

    def _close(self, gap: Gap) -> None:
        siblings = self._below[gap.branch.parent]
        del siblings[gap.branch]
        if not siblings:
            del self._below[gap.branch.parent]

    def _hide(self, gap: Gap, writers: Iterable[AnyNode]) -> None:
        self._keys.hide(gap.source, gap.reason, writers)

    def _update(self, any_node: AnyNode) -> None:
        existed, self.exist = self.exist, bool(self._below or self._keys)
        if self.exist and not existed:
            for node in below(upwards(any_node)[-1:]):
                node._tick_step.forget()

    def save(self, reasons: bool = True) -> SavedGaps:
        """Return it all as plain data, with uids for nodes. Without any gap, that is `()`."""
        if not self.exist:
            return ()
        gaps = tuple(
            (source.uid, reason if reasons else "", branch.uid, feeds, cut_short, waits, failed)
            for siblings in self._below.values()
            for source, reason, branch, feeds, cut_short, waits, failed in siblings.values()
        )
        keys = self._keys.save(reasons)
        return (gaps, keys) if gaps or keys else ()

    def restore(
        self, saved: SavedGaps, nodes: Sequence[AnyNode], uids: Mapping[int, int] | None = None
    ) -> None:
        """Have these gaps and no others. Call it once the keys have their values.

        For a tree that has been edited, `uids` has the new uid of each node that is left.
        """
        if not saved and not self.exist:
            return
        gaps, keys = saved or ((), ())
        by_uid = {node.uid: node for node in nodes}
        if uids is not None:
            by_uid = {old: by_uid[new] for old, new in uids.items()}
        self._below.clear()
        for source, reason, branch, feeds, *flags in gaps:
            if source in by_uid and branch in by_uid:
                self._open(Gap(by_uid[source], reason, by_uid[branch], tuple(feeds), *flags))
        self._keys.restore(keys, by_uid)
        self._update(nodes[0])


def why_not_blind(node: AnyNode, silence: str) -> str:
    """Say why a node must not act after going on past a silence of its own, if it must not."""
    is_allowed = any(each.spec.runs_without_data for each in upwards(node))
    if is_allowed or rules.is_allowed(Failure(node, silence, no_data=True)):
        return ""
    return f"it must not go on without {_explain(f'its wait_until: {silence}', node)}"


def _explain(reason: str, node: AnyNode) -> str:
    return (
        f"an answer from {reason}. To allow that, give {node.name} the attribute"
        ' _runWithoutData="true", or set if_stale or fall_back for the topic'
    )
