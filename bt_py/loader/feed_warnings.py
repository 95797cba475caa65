"""The warning for a Fallback that takes a silent topic for a "no" and carries on."""

from __future__ import annotations

from collections.abc import Iterator

from bt_py.core.blackboard import MISSING
from bt_py.loader.catalog import Catalog
from bt_py.loader.keys import Placed
from bt_py.loader.problems import Report, label
from bt_py.loader.traits import FALLBACKS, Traits

_ABSORB_FAILURE = ("ForceSuccess", *FALLBACKS)


class FeedWarnings:
    """Finds conditions on topic data whose failure starts another branch."""

    def __init__(self, catalog: Catalog, traits: Traits, report: Report) -> None:
        self._catalog, self._traits, self._report = catalog, traits, report

    def check(self, node: Placed, guarded: frozenset[str] = frozenset()) -> None:
        """Check a node and those below it. IsDataFresh has been asked about the `guarded` keys."""
        if node.spec.id in FALLBACKS:
            self._check_fallback(node, guarded.union(*map(self._asked_fresh, node.children)))
        for child in node.children:
            if child.children:
                self.check(child, guarded)
            guarded = guarded | asked if (asked := self._asked_fresh(child)) else guarded

    def _asked_fresh(self, node: Placed) -> set[str]:
        return {
            feed.key
            for each in self._tests(node, stop_at=("ForceSuccess",))
            if each.spec.id == "IsDataFresh"
            for feed in each.feeds_tested(True)
        }

    def _tests(self, node: Placed, stop_at: tuple[str, ...] = _ABSORB_FAILURE) -> Iterator[Placed]:
        """Yield the nodes whose failure can make this one fail."""
        stack = [node]
        while stack:
            yield (node := stack.pop())
            if node.spec.id not in stop_at or self._traits.is_test(node.spec):
                stack += reversed(node.children)

    def _needs(self, node: Placed) -> dict[str, str]:
        """Return the topics without which a node's test fails, by key."""
        cls = self._catalog.classes.get(node.spec.id)
        is_condition = cls is not None and cls.node_kind == "Condition"
        needs = {f.key: f.topic for f in node.feeds_tested(is_condition) if f.if_stale is MISSING}
        if cls is not None and is_condition and cls.reads_topic:
            topic = node.spec.attributes.get("topic_name", "its topic")
            needs[f" {topic}"] = topic
        return needs

    def _check_fallback(self, fallback: Placed, guarded: frozenset[str]) -> None:
        following: Placed | None = None  # the next branch that does something
        shared: set[str] = set()  # the topics that every such branch needs too
        for branch in reversed(fallback.children):
            needed = [(node, self._needs(node)) for node in self._tests(branch)]
            for node, needs in needed:
                for key in needs.keys() - guarded - shared if following else ():
                    assert following is not None
                    self._warn(node, key, needs[key], following)
            if not self._traits.is_test(branch.spec) and branch.spec.id != "AlwaysFailure":
                keys = {key for _, needs in needed for key in needs}
                following, shared = branch, keys & shared if following else keys

    def _warn(self, node: Placed, key: str, topic: str, branch: Placed) -> None:
        if key.startswith(" "):
            mend = "feed the topic to a key, and give that an if_stale or guard it with IsDataFresh"
        else:
            mend = (
                f'set topics.{key}.if_stale, or guard the Fallback with <IsDataFresh key="{key}"/>'
            )
        self._report.warn(
            node.spec,
            f"if {topic} goes silent this fails, and {label(branch.spec)} (line"
            f" {branch.spec.line}) runs as if the answer were no; {mend}",
        )
