"""A tree's shape, for drawing it. None of its node classes need exist."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bt_py.core.model import NodeDef
from bt_py.loader.catalog import Catalog, Classes
from bt_py.loader.pipeline import Source, read_model
from bt_py.loader.problems import Report
from bt_py.loader.reading.elements import Element
from bt_py.loader.reading.library import TEXT
from bt_py.nodes import BUILT_IN


class Outline(NamedTuple):
    """A tree in format 4's terms. A SubTree's child is the root of the tree it calls, if known.

    Walking `root`, parents first, meets the nodes in the order of a built tree's `nodes`.
    """

    name: str
    root: NodeDef
    kinds: Mapping[str, str]
    """`Action`, `Condition`, `Control`, `Decorator` or `SubTree`, by node ID."""
    models: Sequence[Element] = ()
    """What the files' own `<TreeNodesModel>` declares."""


def outline_file(
    path: str | os.PathLike[str],
    *,
    main_tree: str | None = None,
    classes: Classes | None = None,
    folders: Sequence[str] = (),
) -> Outline:
    """Read a file's main tree, or raise TreeError. `classes` tells the kinds of further nodes."""
    return _outline(Source(os.fspath(path), None, main_tree, folders), classes)


def outline_text(
    xml: str, *, main_tree: str | None = None, classes: Classes | None = None
) -> Outline:
    """Do as `outline_file` does, for XML in a string."""
    return _outline(Source(TEXT, xml, main_tree), classes)


def _outline(source: Source, classes: Classes | None) -> Outline:
    report = Report()
    catalog = Catalog(BUILT_IN, {}, classes, allow_unknown=True, reads_own_models=True)
    with report.raising():
        model = read_model(source, catalog, report, needs_main=True)
    assert model.main is not None
    kinds = {spec.id: catalog.kind(spec) for spec in model.used}
    return Outline(model.main, model.roots[model.main], kinds, model.own_models)
