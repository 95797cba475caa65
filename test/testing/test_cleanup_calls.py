"""The calls in an AsyncAction's `finally` go out, in order, however the node ends."""

import contextlib

import pytest

from bt_py import AsyncAction, CallFailed, TreeError
from bt_py.testing import FAILURE, RUNNING, load
from support.scripted import document

JOB, CALL = "pkg/action/Job", "pkg/srv/Call"


class Steps(AsyncAction):
    def __init__(self):
        self.blackboard["lines"] = self.lines = []

    async def work(self):
        await self.within(1, self.call_action(JOB, "job"))

    async def undo(self):
        await self.call_service(CALL, "undo", step=1)
        await self.sleep(0.1)
        await self.call_service(CALL, "undo", step=2)
        self.lines.append("undone")

    async def plain(self):
        try:
            await self.work()
        finally:
            await self.call_service(CALL, "undo", step=1)
            await self.call_service(CALL, "undo", step=2)
            self.lines.append("undone")
        self.lines.append("after")

    async def caught(self):
        try:
            await self.plain()
        except CallFailed:
            self.lines.append("after")
            raise

    async def nested(self):
        try:
            with contextlib.ExitStack() as stack:
                stack.callback(self.lines.append, "undone")
                try:
                    await self.work()
                finally:
                    await self.call_service(CALL, "undo", step=1)
        finally:
            await self.call_service(CALL, "undo", step=2)
        self.lines.append("after")

    async def limited(self):
        try:
            await self.work()
        finally:
            await self.within(100, self.undo())
        self.lines.append("after")

    async def managed(self):
        @contextlib.asynccontextmanager
        async def undoing():
            try:
                yield
            finally:
                await self.undo()

        async with undoing():
            await self.work()
        self.lines.append("after")

    async def cancelled(self):
        await self.first_of(self.plain(), self.sleep(100))
        self.lines.append("after")

    async def retrying(self):
        try:
            await self.work()
        except CallFailed:
            await self.call_service(CALL, "undo", step=1)


SHAPES = ["plain", "caught", "nested", "limited", "managed", "cancelled"]


def start(shape):
    tree = load(document("<Do/>"), plugins=type("Do", (Steps,), {"run": getattr(Steps, shape)}))
    return tree, tree.server("job").ignore_cancels(), tree.service("undo")


@pytest.mark.parametrize("end", ["halt", "pause"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_halt_while_the_server_brakes_loses_no_call_and_runs_nothing_else(shape, end):
    tree, job, undo = start(shape)
    undo.always()
    assert tree.run(1.5) is RUNNING and job.cancels
    getattr(tree, end)()
    tree.advance(30)
    assert not undo.requests and tree.blackboard["lines"] == ["undone"]
    job.obey_cancels()
    tree.advance(0.1)
    assert undo.requests == [{"step": 1}, {"step": 2}]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_halt_after_the_work_has_succeeded_does_not_go_on_past_the_finally(shape):
    tree, job, undo = start(shape)
    tree.tick()
    job.succeed()
    tree.tick()
    tree.halt()
    tree.advance(0.1)
    assert undo.requests == [{"step": 1}] and tree.blackboard["lines"] == ["undone"]
    undo.reply()
    tree.advance(0.1)
    assert undo.requests == [{"step": 1}, {"step": 2}]


@pytest.mark.parametrize("shape", SHAPES)
def test_it_waits_however_long_the_server_brakes(shape):
    tree, job, undo = start(shape)
    undo.always()
    assert tree.run(20) is RUNNING and not undo.requests
    job.obey_cancels()
    assert tree.run() is FAILURE and tree.failure.reason == "timed out after 1 s"
    assert undo.requests == [{"step": 1}, {"step": 2}]


def test_a_call_in_an_except_block_is_no_clean_up():
    tree, job, undo = start("retrying")
    tree.run(1.5)
    tree.halt()
    job.obey_cancels()
    tree.advance(10)
    assert not undo.requests


@pytest.mark.parametrize("seconds", [0.5, 1.5])
def test_an_error_in_a_halted_finally_names_its_own_line(seconds):
    class Do(Steps):
        async def run(self):
            try:
                await self.work()
            finally:
                await self.call_service(CALL, "undo")
                raise ValueError("stuck")

    tree = load(document("<Do/>"), plugins=Do)
    tree.server("job").ignore_cancels()
    tree.run(seconds)
    with pytest.raises(TreeError, match=r"ValueError: stuck \(.*test_cleanup_calls.py:\d+\)"):
        tree.halt()
