"""Leaves out the bad files in `tree_folders`, if the trees that are asked for need none of them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from bt_py.loader import Problem
from bt_py.loader.codes import Code
from bt_py.loader.problems import Rejected
from bt_py.loader.reading.locations import locate, xml_files

T = TypeVar("T")
_TREE_ID = re.compile(r"""<BehaviorTree\s[^>]*?\bID\s*=\s*["']([^"']+)""")
_CONSEQUENCES = (Code.NO_MAIN_TREE.text, Code.UNKNOWN_TREE.text)


def read_good_files(
    read: Callable[[Collection[str]], T], path: str, folders: Sequence[str]
) -> tuple[T, dict[str, Problem]]:
    """Call `read` with the real paths of the files to leave out, until it has no error.

    Return its result, and those files with their errors. A file whose tree calls a bad one is bad.
    """
    bad: dict[str, Problem] = {}
    problems: list[Problem] = []
    while True:
        try:
            return read(bad), bad
        except Rejected as error:
            problems += [it for it in error.problems if not (bad and it.code in _CONSEQUENCES)]
            found = _blame(error.problems, _files_in(folders, path) - bad.keys())
            if not found:
                raise Rejected(list(dict.fromkeys(problems))) from None
            bad |= found


def tree_ids_in(file: str) -> list[str]:
    """Return the IDs in a file that may not be XML yet."""
    with suppress(OSError):
        return _TREE_ID.findall(Path(file).read_text(errors="replace"))
    return []


def _files_in(folders: Sequence[str], path: str) -> set[str]:
    """Return the files that are read only because they lie in one of the folders."""
    places = (place for place in map(locate, [path, *folders]) if os.path.isdir(place))
    files = {os.path.realpath(file) for place in places for file in xml_files(place)}
    return files - {os.path.realpath(locate(path))}


def _blame(problems: list[Problem], files: set[str]) -> dict[str, Problem]:
    found: dict[str, Problem] = {}
    for problem in (each for each in problems if each.severity == "error"):
        blamed = [problem.file]
        if problem.code == Code.DUPLICATE_TREE.text:  # nobody can tell which of the two is meant
            blamed.append(problem.message.partition(" used at ")[2].rpartition(":")[0])
        real = set(map(os.path.realpath, blamed))
        if not real <= files:
            return {}
        found = dict.fromkeys(real, problem) | found
    return found
