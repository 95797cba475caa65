"""A tree's shape, for drawing it. None of its node classes need exist."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from bt_py.core.context import NodeSpec
from bt_py.loader.catalog import Catalog, Classes
from bt_py.loader.problems import Report
from bt_py.loader.reading.library import TEXT, Library
from bt_py.loader.reading.linking import Linker
from bt_py.nodes import BUILT_IN


class Outline(NamedTuple):
    """A tree in format 4's terms. A SubTree's child is the root of the tree it calls, if known.

    Walking `root`, parents first, meets the nodes in the order of a built tree's `nodes`.
    """

    name: str
    root: NodeSpec
    kinds: Mapping[str, str]
    """`Action`, `Condition`, `Control`, `Decorator` or `SubTree`, by node ID."""


def outline_file(
    path: str | os.PathLike[str], *, main_tree: str | None = None, classes: Classes | None = None
) -> Outline:
    """Read a file's main tree, or raise TreeError. `classes` tells the kinds of further nodes."""
    return _outline(os.fspath(path), None, main_tree, classes)


def outline_text(
    xml: str, *, main_tree: str | None = None, classes: Classes | None = None
) -> Outline:
    """Do as `outline_file` does, for XML in a string."""
    return _outline(TEXT, xml, main_tree, classes)


def _outline(file: str, text: str | None, main: str | None, classes: Classes | None) -> Outline:
    report = Report()
    catalog = Catalog(BUILT_IN, {}, classes, allow_unknown=True)
    with report.raising():
        library = Library(file, text, report, lenient=True)
        catalog.declare(library.models, trusted=False)
        main = library.require_main_tree(main)
        linker = Linker(library, main, catalog, report)
    return Outline(main, linker.roots[main], {spec.id: catalog.kind(spec) for spec in linker.specs})
