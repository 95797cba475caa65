"""Chores share the loop's wake-ups."""

import pytest

from bt_py.ros.loop import EventLoop
from bt_py.transport.memory.transport import MemoryTransport


@pytest.mark.parametrize("ticking", [True, False])
def test_a_lazy_timer_keeps_its_rate_and_needs_no_pass_of_its_own(ticking):
    transport = MemoryTransport()
    loop, ticks, firings, passes = EventLoop(transport), [], [], 0
    loop.lazy_timer(0.25, lambda: firings.append(transport.steady.now())).start(0.013)
    if ticking:
        loop.timer(0.05, lambda: ticks.append(transport.steady.now())).start(0.0)
    while transport.steady.now() < 9.9:
        loop.run_once()
        passes += 1
    assert len(firings) == pytest.approx(40, abs=1)
    assert passes == len(ticks or firings)
