"""Pre- and post-conditions: the scripts that any node may carry as attributes."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from bt_py.core.engine.node import SKIP, Node, Ticker
from bt_py.core.errors import NoData
from bt_py.core.status import IDLE, RUNNING

PRE_CONDITIONS = ("_failureIf", "_successIf", "_skipIf", "_while")
POST_CONDITIONS = ("_onSuccess", "_onFailure", "_post", "_onHalted")


class Guards:
    """One node's conditions, by attribute name. A pre-condition returns True or False.

    A finished node that its parent ticks again is not idle, and so has no pre-conditions checked,
    unless they are `fed`: an answer that came from a topic must not outlive the data.
    """

    __slots__ = ("_fed", "_scripts")

    def __init__(self, scripts: Mapping[str, Callable[[], object]], fed: bool = False) -> None:
        self._scripts, self._fed = scripts, fed

    def around(self, node: Node, ticker: Ticker) -> Ticker:
        """Wrap a node's ticker in the conditions."""
        failure_if, success_if, skip_if, while_ = map(self._scripts.get, PRE_CONDITIONS)
        on_success, on_failure, post, _ = map(self._scripts.get, POST_CONDITIONS)

        fed, ran = self._fed, False

        def guarded() -> object:
            nonlocal ran
            idle = node._last_status is IDLE
            if fed and node._last_status is not RUNNING:
                ran, idle = ran and not idle, True
                if not ran:  # its result so far was only a pre-condition's
                    node._last_status = IDLE
            result: object
            try:
                if idle and failure_if is not None and failure_if():
                    node.fail(f"_failureIf holds: {node.spec.attributes['_failureIf']}")
                    result = node._no
                elif idle and success_if is not None and success_if():
                    result = node._yes
                elif idle and skip_if is not None and skip_if():
                    return SKIP
                elif while_ is not None and (idle or node._last_status is RUNNING) and not while_():
                    node.halt()
                    return SKIP
                else:
                    ran = True
                    result = node._normalise(ticker())
            except NoData as error:
                result = node._recover(error)
            if result is node._yes or result is node._no:
                try:
                    for script in (on_success if result is node._yes else on_failure, post):
                        if script is not None:
                            script()
                except BaseException:
                    node._last_status = IDLE  # its work has ended, so there is nothing to halt
                    raise
                return result
            return result if result is RUNNING else SKIP

        return guarded

    def halted(self) -> None:
        """Run `_onHalted`."""
        script = self._scripts.get("_onHalted")
        if script is not None:
            script()
