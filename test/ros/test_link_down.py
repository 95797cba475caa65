"""A real break of the network, in a network namespace that the test makes for itself."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from support.shifted import ShiftedButton
from support.world import feed, job

PRIVATE = ["unshare", "--map-root-user", "--net"]
OUTSIDE = "BT_PY_TEST_OUTER_NETWORK"
GUARDED = f'<ReactiveSequence><ScriptCondition code="!estop"/>{job()}</ReactiveSequence>'
RETRIED = f'<RetryUntilSuccessful num_attempts="-1">{GUARDED}</RetryUntilSuccessful>'


def run_again_in_private(request):
    tools = all(map(shutil.which, ["unshare", "ip", "tc"]))
    if not tools or subprocess.run([*PRIVATE, "true"], check=False).returncode:
        pytest.skip("needs iproute2, and the right to make a network namespace")
    with_loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    test = [sys.executable, "-m", "pytest", "-q", f"{__file__}::{request.node.name}"]
    env = os.environ | {OUTSIDE: os.readlink("/proc/self/ns/net")}
    output = subprocess.run(
        [*PRIVATE, *with_loopback, *test], env=env, capture_output=True, text=True, check=False
    ).stdout
    if "1 skipped" in output:
        pytest.skip(output)
    assert "1 passed" in output, output


@contextmanager
def link_down():
    assert os.readlink("/proc/self/ns/net") != os.environ[OUTSIDE]
    subprocess.run(["tc", "qdisc", "add", "dev", "lo", "root", "pfifo", "limit", "0"], check=True)
    yield
    subprocess.run(["tc", "qdisc", "del", "dev", "lo", "root"], check=True)


@pytest.mark.parametrize(("shift", "wake"), [(0, True), (120, False)])
def test_what_was_sent_while_the_link_was_down_is_old(request, shift, wake):
    if OUTSIDE not in os.environ:
        run_again_in_private(request)
        return
    world = request.getfixturevalue("world")
    server, button = world.server(), ShiftedButton(world, shift, "streamed", over_udp=True)
    button.say("true")
    robot = world.run(RETRIED, feed("estop", "Bool", 1, wake=wake))
    world.until(lambda: "is false" in world.diagnostics.get("last failure", ""))
    with link_down():
        button.say("false")
        world.elapse(0.5)  # a backlog of "clear" builds up
        button.say("silent")
        world.elapse(3.5)  # and grows old
    world.until(lambda: "before it arrived" in str(robot.tree.failure))
    world.ticks(5)
    assert server.log == []
    button.say("false")
    world.until(lambda: server.log)
