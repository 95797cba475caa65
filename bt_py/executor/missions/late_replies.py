"""The goals and calls that the end of a mission has cut short, and that may succeed anyway."""

from __future__ import annotations

from logging import INFO

from bt_py.core.engine.late_success import count_success
from bt_py.core.run import TreeRun, as_tree_error
from bt_py.core.snapshot import own_entries
from bt_py.ros.resources import resources_of


class LateReplies:
    """Make it as the run ends. Once it `is_complete`, `take` the replies that have come."""

    def __init__(self, run: TreeRun) -> None:
        self._run, self._requests = run, resources_of(run.tree.context).requests
        self._halted, self._requests.halted = self._requests.halted, {}
        self._since = self._requests.steady.now()

    def is_complete(self) -> bool:
        """Tell whether no further reply is to be waited for."""
        requests = self._requests
        # A call has its own timeout. The server of a goal from before a restart may never answer.
        is_overdue = requests.steady.passed(requests.cancel_timeout, self._since)
        awaited = [each for history in self._halted.values() for each in history.awaited()]
        return not requests.live() and all(is_overdue and it.kind == "goal" for it in awaited)

    def take(self) -> list[str]:
        """Count each step that has succeeded, and return the main tree's keys that this wrote."""
        if not self._halted:
            return []
        tree = self._run.tree
        before = {key: entry.version for key, entry in own_entries(tree.blackboard)}
        for node, history in self._halted.items():
            try:
                is_overtaken = history.interrupted_at != self._requests.sent
                if node._adopt_late_reply(history) and count_success(node, is_overtaken):
                    tree.context.log(INFO, f"{node.name} has succeeded all the same, and counts")
                    tree.report("halt")
            except Exception as error:
                tree.context.report(as_tree_error(node.locate(error)))
            history.forget_all()
        entries = own_entries(tree.blackboard)
        return [key for key, entry in entries if entry.version != before.get(key, 0)]
