"""Finds trees by their IDs in the folders of `bt_search_directories`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from bt_py.core.errors import TreeError, did_you_mean
from bt_py.loader.problems import Report
from bt_py.loader.reading.elements import Element
from bt_py.loader.reading.library import Library
from bt_py.loader.reading.locations import is_python, locate, xml_files


class TreeName(NamedTuple):
    """A file, and which of its trees to run, if not its main one."""

    file: str
    id: str | None = None

    def __str__(self) -> str:
        return self.id or self.file


class TreeSearch:
    """Reads the folders only if a tree is missing, so a mistake in another file does no harm."""

    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = [locate(folder) for folder in folders]

    @cached_property
    def _files(self) -> dict[str, str]:
        """Each ID's file. The first one counts, as in Nav2."""
        found: dict[str, str] = {}
        for folder in filter(os.path.isdir, self._folders):
            for file in xml_files(folder):
                with suppress(TreeError):
                    for name in Library(file, None, Report(), lenient=True).trees:
                        found.setdefault(name, os.path.abspath(file))
        return found

    def tree(self, asked: str) -> TreeName:
        """Return what a goal's `behavior_tree` means: a file, or else a tree's ID."""
        file = os.path.abspath(locate(asked))
        if asked.lower().endswith(".xml") or os.sep in asked or os.path.isfile(file):
            return TreeName(file)
        if asked not in self._files:
            where = ", ".join(self._folders) or "none"
            raise TreeError(
                f"'{asked}' is no file, and no tree in bt_search_directories ({where})"
                + did_you_mean(asked, self._files)
            )
        return TreeName(self._files[asked], asked)

    def companions(self, file: str) -> list[str]:
        """Return the files with the subtrees that an XML file calls but does not have."""
        more: list[str] = []
        while self._folders and not is_python(file):
            trees = Library(file, None, Report(), lenient=True, folders=more).trees
            called = {name for tree in trees.values() for name in _calls(tree)}
            files = {self._files.get(name) for name in called - trees.keys()}
            if not (new := sorted(each for each in files if each and each not in more)):
                break
            more += new
        return more


def _calls(tree: Element) -> Iterator[str]:
    waiting = [tree]
    while waiting:
        element = waiting.pop()
        waiting += element.children
        if element.tag in ("SubTree", "SubTreePlus"):
            yield element.attributes.get("ID", "")
