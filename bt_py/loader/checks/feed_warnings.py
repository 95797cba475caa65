"""The warning for a Fallback that takes a silent topic for a "no" and carries on."""

from __future__ import annotations

from typing import NamedTuple

from bt_py.core.data.blackboard import MISSING
from bt_py.core.model import NodeDef
from bt_py.core.status import FAILURE, SUCCESS
from bt_py.loader.checks.branch_facts import Branches, always_succeeds, facts_of
from bt_py.loader.checks.keys import ExpandedNode
from bt_py.loader.problems import Report


class _Source(NamedTuple):
    """A topic, and the key that it feeds. A node's own subscription feeds none."""

    topic: str
    key: str | None


class _Branch(NamedTuple):
    spec: NodeDef
    needs: dict[_Source, NodeDef]
    """The topics whose silence can fail the branch, each with the first node to test it."""
    asks_fresh: set[str]
    """The keys that it asks IsDataFresh about."""


class FeedWarnings:
    """Finds conditions on topic data whose failure starts another branch."""

    def __init__(self, branches: Branches, report: Report) -> None:
        self._branches, self._report = branches, report

    def check(self, root: ExpandedNode) -> None:
        """Check every Fallback of a tree."""
        self._visit(root, frozenset())

    def _visit(self, node: ExpandedNode, guarded: frozenset[str]) -> _Branch:
        spec, branch, children = node.spec, self._alone(node), []
        for child in node.children:
            children.append(self._visit(child, guarded))
            if not children[-1].asks_fresh <= guarded:
                guarded |= children[-1].asks_fresh
        is_fallback = facts_of(spec).goes_on_after is FAILURE
        if is_fallback:
            self._check_fallback(children, guarded)
        if not always_succeeds(spec):
            for below in children:
                branch.asks_fresh.update(below.asks_fresh)
                if not is_fallback or self._branches[spec].is_test:
                    for source, tester in below.needs.items():
                        branch.needs.setdefault(source, tester)
        return branch

    def _alone(self, node: ExpandedNode) -> _Branch:
        spec, cls = node.spec, node.spec.cls
        is_condition = cls is not None and cls.node_kind == "Condition"
        feeds = list(node.feeds_tested(is_condition))
        if facts_of(spec).tests_freshness:
            return _Branch(spec, {}, {feed.key for feed in feeds})
        needs = {_Source(feed.topic, feed.key): spec for feed in feeds if feed.if_stale is MISSING}
        if cls is not None and is_condition and cls.reads_topic:
            topic = spec.ports.get("topic_name")
            needs[_Source(topic.text if topic else f"{spec.id}'s topic", None)] = spec
        return _Branch(spec, needs, set())

    def _check_fallback(self, branches: list[_Branch], guarded: frozenset[str]) -> None:
        following: NodeDef | None = None  # the next branch that acts, or lets the tree go on
        shared: set[_Source] = set()  # what that and every later one needs too
        for spec, needs, _ in reversed(branches):
            for source, tester in needs.items():
                if following is not None and source not in shared and source.key not in guarded:
                    self._warn(tester, source, following)
            facts = self._branches[spec]
            if not facts.is_test and (facts.acts or SUCCESS in facts.results):
                following, shared = spec, shared & needs.keys() if following else set(needs)

    def _warn(self, tester: NodeDef, source: _Source, branch: NodeDef) -> None:
        topic, key = source
        mend = f'set topics.{key}.if_stale, or guard the Fallback with <IsDataFresh key="{key}"/>'
        if key is None:
            mend = "feed the topic to a key, and give that an if_stale or guard it with IsDataFresh"
        self._report.warn(
            tester,
            f"if {topic} goes silent this fails, and {branch.label} (line {branch.line}) runs as"
            f" if the answer were no; {mend}",
        )
