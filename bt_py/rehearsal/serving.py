"""Serves a rehearsal to the viewer's page. Only this server takes commands, and only from there."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPStatus
from typing import Any, Concatenate, ParamSpec, TypeVar

from bt_py.core.errors import TreeError
from bt_py.monitor.description import Description
from bt_py.monitor.state import to_json
from bt_py.monitor.viewing.server import Handler, Viewer
from bt_py.monitor.viewing.sources import Drawing, Query
from bt_py.monitor.watching.sampler import Sampler
from bt_py.rehearsal.controls import Controls
from bt_py.rehearsal.saving import test_file
from bt_py.rehearsal.steps import Rehearsal
from bt_py.rehearsal.stories import open_story
from bt_py.testing import UsageError, verify

_MAX_COMMAND = 100_000
_FOR_PROOFS = ("tree", "params", "plugins", "main_tree", "node", "nav2", "allow_unknown", "models")
P = ParamSpec("P")
T = TypeVar("T")


def _on_its_thread(
    method: Callable[Concatenate[Stage, P], T],
) -> Callable[Concatenate[Stage, P], T]:
    """A tree belongs to the thread that has built it, and each request comes on another."""

    def call(stage: Stage, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        if threading.get_ident() == stage._thread_id:
            return method(stage, *arguments, **keywords)
        return stage._thread.submit(partial(method, stage, *arguments, **keywords)).result()

    return call


class Stage:
    """The page's source. While the files do not load, it shows `drawing`, with the reason.

    `check` draws one of the files' trees, by its ID, with what `bt_py check` finds in it.
    """

    def __init__(
        self,
        options: Mapping[str, Any],
        may_run: Collection[str],
        drawing: Drawing,
        check: Callable[[str], Description],
    ) -> None:
        self._options, self._may_run, self._drawing, self._check = options, may_run, drawing, check
        self._controls: Controls | None = None
        self._verdicts: dict[str, str] = {}
        self._stamp = self._remark = ""
        self._thread = ThreadPoolExecutor(1, "bt_py rehearsal")
        self._thread_id = self._thread.submit(threading.get_ident).result()
        self.error: TreeError | None = None
        """Why the files do not load."""
        self.identity({})

    @_on_its_thread
    def identity(self, _: Query) -> str:
        self._follow_files()
        if self.error or self._controls is None:
            return self._stamp
        return f"{self._stamp} {self._controls.rehearsal.shown.tree.name}"

    @_on_its_thread
    def tree_json(self, query: Query) -> bytes:
        identity = self.identity(query)
        if self.error or self._controls is None:
            said = str(self.error).partition("\n")[0]
            return self._drawing.tree_json(query, f"The rehearsal goes on once this loads: {said}")
        tree = self._controls.rehearsal.description
        try:
            self._drawing.follow(checked := self._check(tree["name"]))
        except TreeError:  # the next request finds that out
            checked = {}
        tree = tree | {each: checked.get(each, []) for each in ("findings", "trees")}
        about = {"mode": "rehearsal", "file": self._drawing.name, "tree": tree}
        return to_json(about | self._present(self._controls, identity))

    def state_json(self, query: Query) -> bytes:
        return self.obey({})

    @_on_its_thread
    def obey(self, command: Mapping[str, Any]) -> bytes:
        """Do what the page asks, unless it shows another tree, and return the new state."""
        arguments = dict(command)
        name, meant, extra = arguments.pop("do", None), arguments.pop("id", None), {}
        identity, controls = self.identity({}), self._controls
        if self.error or controls is None:
            return to_json({"id": identity})
        if meant == identity:
            try:
                if name == "save":
                    extra["file"] = test_file(controls.rehearsal)
                elif name == "prove":
                    self.prove(**arguments)
                elif name in controls.COMMANDS:
                    self._remark = getattr(controls, name)(**arguments) or ""
                    self._verdicts = {} if name == "choose" else self._verdicts
                else:
                    raise ValueError(name)
            except (UsageError, TreeError) as error:
                self._remark = str(error)
        return to_json(self._present(controls, self.identity({})) | extra)

    @_on_its_thread
    def prove(self, rule: str) -> None:
        """Verify a rule. If it is broken, its story takes the place of the run."""
        assert self._controls is not None
        rehearsal = self._controls.rehearsal
        options = self._options if rehearsal.settings.missions else rehearsal.options
        given = {name: options[name] for name in _FOR_PROOFS}
        verdict = verify(**given, only=rule, run_actions=False)[rule]
        self._verdicts[rule], self._remark = verdict.status.value, " ".join(str(verdict).split())
        if verdict.story is not None:
            self._remark = open_story(self._controls, verdict)

    @_on_its_thread
    def close(self) -> None:
        """Stop the rehearsal."""
        if self._controls is not None:
            self._controls.rehearsal.close()
        self._thread.shutdown(wait=False)

    def _follow_files(self) -> None:
        """If a file has been saved, load it again and repeat the steps."""
        stamp, controls = self._drawing.identity({}), self._controls
        if stamp == self._stamp:
            return
        self._stamp, self.error, self._verdicts = stamp, None, {}
        try:
            if controls is None:
                self._controls = Controls(Rehearsal(self._options, self._may_run))
            else:
                old = controls.rehearsal
                dropped = controls.replace(old.options, old.plan, len(old.done))
                self._remark = f"A step no longer fits: {dropped[0]}" if dropped else ""
        except TreeError as error:
            self.error = error
        except UsageError as error:
            self.error = TreeError(str(error))

    def _present(self, controls: Controls, identity: str) -> dict[str, Any]:
        rehearsal, screen = controls.rehearsal, controls.rehearsal.screen
        rules = [
            {"name": name, "text": rule.text, "verdict": self._verdicts.get(name)}
            for name, rule in rehearsal.settings.rules.items()
        ]
        facts: dict[str, Any] = {
            "rules": rules,
            "status": "PAUSED" if rehearsal.kit._paused else None,
        }
        if (sent := rehearsal.kit._mission) is not None:
            state = sent.outcome.name.lower() if sent.outcome else "active"
            facts["mission"] = {"name": rehearsal.shown.tree.name, "state": state}
        rehearsal.tap.refresh()
        sampler = Sampler(lambda: facts, print)
        screen.send(sampler.sample(rehearsal.tap, False, True, True, last=True)[0])
        shown = controls.show() | {"remark": self._remark}
        log = [{"time": t, "level": level, "text": text} for t, level, text in screen.run.log]
        return {"id": identity, "state": screen.run.state.plain(), "log": log, "rehearsal": shown}


class _Commands(Handler):
    def do_POST(self) -> None:  # noqa: N802 - http.server's name
        """A browser names the page that sends a POST, and no page can change that."""
        host, size = self.headers.get("Host", ""), self.headers.get("Content-Length", "")
        stage = self.server.source
        assert isinstance(stage, Stage)
        if not self.server.goes_by(host) or self.headers.get("Origin") != f"http://{host}":
            self.send_error(HTTPStatus.FORBIDDEN, explain="Only the viewer's page may do this")
        elif self.path != "/do" or not size.isdecimal() or int(size) > _MAX_COMMAND:
            self.send_error(HTTPStatus.BAD_REQUEST)
        else:
            try:
                reply = stage.obey(json.loads(self.rfile.read(int(size))))
            except (ValueError, TypeError, KeyError):
                self.send_error(HTTPStatus.BAD_REQUEST)
            else:
                self._send("application/json", reply)


def serve(stage: Stage, port: int) -> Viewer:
    """Listen, on this machine only."""
    return Viewer(stage, "127.0.0.1", port, _Commands)
