"""A rehearsal as a pytest test: its calls on the kit, and what came of them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from enum import Enum
from pathlib import Path
from typing import Any

from bt_py.core.status import FAILURE, IDLE, RUNNING
from bt_py.loader.editors.porting import literal
from bt_py.rehearsal.steps import TICK, Done, Rehearsal, Step
from bt_py.verify.watcher import RuleBroken

_MOST = 3
"""How many nodes are asked about for each thing that can happen to them."""
_LONG = 40
_NAMES = ("FAILURE", "NO_DATA", "RUNNING", "SKIPPED", "SUCCESS")


def test_name(rehearsal: Rehearsal) -> str:
    """Return the name of the test, and of its file."""
    return "_".join(
        ["test", *re.findall("[A-Z]*[a-z0-9]+|[A-Z]+", rehearsal.shown.tree.name)]
    ).lower()


def test_file(rehearsal: Rehearsal) -> str:
    """Return a test of the run up to the moment that is shown."""
    options = rehearsal.options | {"stand_ins": sorted(rehearsal.held_back)}
    given = [_files(options.pop("tree"))] if options.get("tree") else []
    for name, value in options.items():
        spell = _files if name in ("params", "plugins", "models") else literal
        given += [f"{name}={spell(value)}"] if value else []
    call = f"tree = load({', '.join(given)})"
    start = [call] if len(call) <= 96 else ["tree = load(", *(f"    {it}," for it in given), ")"]
    needs_folder = _has_relative_paths(rehearsal)
    start = ["monkeypatch.chdir(ROOT)  # the parameters' paths start here"] * needs_folder + start
    body = "".join(f"    {line}\n" for line in [*start, *(it for _, it in test_lines(rehearsal))])
    names = [*(name for name in _NAMES if re.search(rf"\b{name}\b", body)), "load"]
    has_root = needs_folder or "ROOT / " in call
    head = ["from pathlib import Path\n"] * has_root
    head += ["import pytest\n", "from bt_py import TreeError"] * ("pytest.raises(" in body)
    head += [f"from bt_py.testing import {', '.join(names)}"]
    head += [f"\nROOT = Path({literal(os.getcwd())})"] * has_root
    fixtures = "monkeypatch" * needs_folder
    return "\n".join([*head, "", "", f"def {test_name(rehearsal)}({fixtures}):", body])


def _has_relative_paths(rehearsal: Rehearsal) -> bool:
    """Tell whether the parameters name a file by its path from the current folder."""
    settings = rehearsal.settings
    paths = [*settings.tree_folders, *settings.plugins]
    paths += [each.path for each in settings.data_files.values()]
    paths += [] if rehearsal.options.get("tree") else [settings.tree_file]
    return any(os.path.exists(each) and not os.path.isabs(each) for each in paths)


def test_lines(rehearsal: Rehearsal) -> Iterator[tuple[int, str]]:
    """Yield the lines that follow the `load`, each with the number of steps done after it."""
    done, start = rehearsal.done, 0
    while start < len(done):
        for name in (name for name, at in rehearsal.assumed.items() if at == start):
            if _was_assumed(rehearsal, name):
                yield start, _call(Step("script", (name, True)))
        end = start + 1
        while end < len(done) and done[end].step is TICK and done[end - 1].status is RUNNING:
            end += 1
        if done[start].waited:
            yield end, f"tree.advance({done[start].waited!r})"
        yield from ((end, line) for line in _lines(done[start:end]))
        start = end


def _was_assumed(rehearsal: Rehearsal, name: str) -> bool:
    """Tell whether a condition was asked before the user had given it an answer."""
    for each in rehearsal.done:
        if each.step.call == "script" and each.step.arguments[0] == name:
            return False
        if any(node.spec.id == name for node, _ in each.news):
            return True
    return False


def _lines(done: Sequence[Done]) -> Iterator[str]:
    """Spell one step, or ticks that follow each other."""
    last, seconds = done[-1], round(done[-1].began - done[0].began, 9)
    call = f"tree.run(seconds={seconds!r})" if len(done) > 1 else _call(last.step)
    if (error := last.error) is not None:
        gist = (
            f"rule {error.rule_name} is broken" if isinstance(error, RuleBroken) else error.message
        )
        pattern = re.escape(gist[:60]).replace("\\ ", " ")
        yield f"with pytest.raises(TreeError, match={literal(pattern)}):"
        yield f"    {call}"
        return
    yield f"assert {call} is {last.status.name}" if last.status is not None else call
    news = dict.fromkeys(it for each in done for it in each.news if not it[0].children)
    for question, status in (("halted", IDLE), ("failed", FAILURE), ("running", RUNNING)):
        nodes = [node for node, new in news if new is status]
        nodes = [node for node in nodes if status is not RUNNING or node in last.running]
        for node in nodes[-_MOST:]:
            tree = next(each.tree for each in done if node in each.tree.scripted)
            name = tree.selector.name_for(node)  # a plain name is true too, of one of its nodes
            yield f"assert tree.{question}({literal(name if len(name) < _LONG else node.name)})"


def _call(step: Step) -> str:
    given = [it.name if isinstance(it, Enum) else literal(it) for it in step.arguments]
    if step.call == "set":
        return "tree.blackboard[{}] = {}".format(*given)
    given += [f"{name}={literal(value)}" for name, value in step.keywords.items()]
    return f"tree.{step.call}({', '.join(given)})"


def _files(given: Any) -> str:
    """Spell files so that the test finds them from anywhere. A module's name stays as it is."""
    if isinstance(given, list):
        return f"[{', '.join(map(_files, given))}]"
    path = Path(given).expanduser()
    is_file = path.exists() and (path.suffix or os.sep in given or not given.isidentifier())
    if not is_file:
        return literal(given)
    return "ROOT / " * (not path.is_absolute()) + literal(str(path))
