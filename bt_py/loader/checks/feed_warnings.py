"""The warning for a Fallback that takes a silent topic for a "no" and carries on."""

from __future__ import annotations

from typing import NamedTuple

from bt_py.core.context import NodeSpec
from bt_py.core.data.blackboard import MISSING
from bt_py.loader.catalog import Catalog
from bt_py.loader.checks.keys import Placed
from bt_py.loader.checks.traits import FALLBACKS, Traits
from bt_py.loader.problems import Report, label


class _Source(NamedTuple):
    """A topic, and the key that it feeds. A node's own subscription feeds none."""

    topic: str
    key: str | None


class _Branch(NamedTuple):
    spec: NodeSpec
    needs: dict[_Source, NodeSpec]
    """The topics whose silence can fail the branch, each with the first node to test it."""
    asks_fresh: set[str]
    """The keys that it asks IsDataFresh about."""


class FeedWarnings:
    """Finds conditions on topic data whose failure starts another branch."""

    def __init__(self, catalog: Catalog, traits: Traits, report: Report) -> None:
        self._catalog, self._traits, self._report = catalog, traits, report

    def check(self, root: Placed) -> None:
        """Check every Fallback of a tree."""
        self._visit(root, frozenset())

    def _visit(self, node: Placed, guarded: frozenset[str]) -> _Branch:
        spec, branch, children = node.spec, self._alone(node), []
        for child in node.children:
            children.append(self._visit(child, guarded))
            if not children[-1].asks_fresh <= guarded:
                guarded |= children[-1].asks_fresh
        if spec.id in FALLBACKS:
            self._check_fallback(children, guarded)
        if spec.id != "ForceSuccess":
            for below in children:
                branch.asks_fresh.update(below.asks_fresh)
                if spec.id not in FALLBACKS or self._traits.is_test(spec):
                    for source, tester in below.needs.items():
                        branch.needs.setdefault(source, tester)
        return branch

    def _alone(self, node: Placed) -> _Branch:
        spec, cls = node.spec, self._catalog.classes.get(node.spec.id)
        is_condition = cls is not None and cls.node_kind == "Condition"
        feeds = list(node.feeds_tested(is_condition))
        if spec.id == "IsDataFresh":
            return _Branch(spec, {}, {feed.key for feed in feeds})
        needs = {_Source(feed.topic, feed.key): spec for feed in feeds if feed.if_stale is MISSING}
        if cls is not None and is_condition and cls.reads_topic:
            needs[_Source(spec.attributes.get("topic_name", f"{spec.id}'s topic"), None)] = spec
        return _Branch(spec, needs, set())

    def _check_fallback(self, branches: list[_Branch], guarded: frozenset[str]) -> None:
        following: NodeSpec | None = None  # the next branch that acts
        shared: set[_Source] = set()  # what that and every later one needs too
        for spec, needs, _ in reversed(branches):
            for source, tester in needs.items():
                if following is not None and source not in shared and source.key not in guarded:
                    self._warn(tester, source, following)
            if not self._traits.is_test(spec) and spec.id != "AlwaysFailure":
                following, shared = spec, shared & needs.keys() if following else set(needs)

    def _warn(self, tester: NodeSpec, source: _Source, branch: NodeSpec) -> None:
        topic, key = source
        mend = f'set topics.{key}.if_stale, or guard the Fallback with <IsDataFresh key="{key}"/>'
        if key is None:
            mend = "feed the topic to a key, and give that an if_stale or guard it with IsDataFresh"
        self._report.warn(
            tester,
            f"if {topic} goes silent this fails, and {label(branch)} (line {branch.line}) runs as"
            f" if the answer were no; {mend}",
        )
