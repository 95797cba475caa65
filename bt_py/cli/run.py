"""`bt_py run`: tick a tree to its end, without ROS."""

from __future__ import annotations

import argparse
import signal
import sys
import time
from contextlib import suppress
from functools import partial
from threading import Lock

from bt_py.cli.common import Subparsers, add_command, make_factory, print_error, robot_nodes
from bt_py.core.data.blackboard import Blackboard
from bt_py.core.data.values import parse_number, read_untyped
from bt_py.core.engine.long_actions import wait_for_halted_threads
from bt_py.core.run import RunState, TreeRun
from bt_py.loader.problems import Rejected, printable

_THREAD_GRACE = 4.0


def add_parser(subparsers: Subparsers) -> None:
    """Declare the command."""
    about = "run a tree without ROS; exit 0 on SUCCESS, 1 on FAILURE or SKIPPED, 2 on an error"
    parser = add_command(subparsers, "run", run, about, "--plugin", "--main-tree")
    parser.add_argument("file", metavar="FILE")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=_assignment,
        metavar="KEY=VALUE",
        help="an initial value: a number, true, false, json:... or text; may be repeated",
    )
    parser.add_argument(
        "--tick-rate", type=_rate, default=20.0, metavar="HZ", help="at most 1000; default: 20"
    )


def _assignment(text: str) -> tuple[str, object]:
    key, equals, value = text.partition("=")
    key = key.strip().removesuffix(":")  # ROS users type key:=value
    if not key or not equals:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, got '{text}'")
    try:
        return key, read_untyped(value)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _rate(text: str) -> float:
    rate = parse_number(text)
    if rate is None or not 0 < rate <= 1000:
        raise argparse.ArgumentTypeError(f"expected a rate above 0 and at most 1000, got '{text}'")
    return rate


def run(options: argparse.Namespace) -> int:
    """Check the tree, run it, and print how it ended."""
    factory, blackboard = make_factory(options.plugin), Blackboard()
    blackboard.update(options.set)
    complain = partial(print, file=sys.stderr)
    try:
        tree = factory.from_file(
            options.file,
            main_tree=options.main_tree,
            blackboard=blackboard,
            strict=True,
            warn=complain,
        )
    except Rejected as error:
        complain(*error.problems, sep="\n")
        named = {problem.message.split()[0].rstrip(":") for problem in error.problems}
        if names := sorted(named & robot_nodes().keys() - factory.node_classes.keys()):
            complain(f"bt_py: {', '.join(names)}: ROS nodes run in bt_executor")
        return 2
    tree_run = TreeRun(tree)
    tree_run.on_error = print_error
    stopped_by = _tick_to_end(tree_run, 1 / options.tick_rate)
    state = tree_run.state
    if state is RunState.ERROR:
        return 2
    if stopped_by is not None:
        print(f"halted by {stopped_by.name}")
        return 128 + stopped_by
    print(printable(f"FAILURE: {tree.failure}") if state is RunState.FAILURE else state.name)
    return 0 if state is RunState.SUCCESS else 1


def _tick_to_end(tree_run: TreeRun, period: float) -> signal.Signals | None:
    """Return the signal that halted the tree, if one did."""
    # An Event is not safe in a signal handler, and a SimpleQueue can outwait a short timeout.
    asleep = Lock()
    asleep.acquire()
    received: list[signal.Signals] = []

    def wake() -> None:
        with suppress(RuntimeError):  # it is awake already
            asleep.release()

    def on_signal(number: int, _frame: object) -> None:
        if received:  # the first did not help, so a node is stuck in its tick
            raise KeyboardInterrupt
        received.append(signal.Signals(number))
        wake()

    tree_run.tree.context.wake = wake
    previous = {each: signal.signal(each, on_signal) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        tree_run.start()
        due = time.monotonic()
        while not received:
            tree_run.tick()
            if not tree_run.under_way:
                return None
            now = time.monotonic()
            if now >= due:
                due = max(due + period, now)
            asleep.acquire(timeout=min(due - now, 3600))
        return received[0]
    finally:
        try:
            tree_run.close()
        finally:
            for each, handler in previous.items():
                signal.signal(each, handler)
            for node in wait_for_halted_threads(_THREAD_GRACE):
                print(f"bt_py: the thread of {node.node_path} has not returned", file=sys.stderr)
