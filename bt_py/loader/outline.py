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
    trees: Sequence[str] = ()
    """The IDs of all the trees in the files."""


def outline_file(
    path: str | os.PathLike[str],
    *,
    main_tree: str | None = None,
    classes: Classes | None = None,
    folders: Sequence[str] = (),
    or_largest: bool = False,
) -> Outline:
    """Read a file's main tree, or raise TreeError. `classes` tells the kinds of further nodes.

    With `or_largest`, a file that singles out no tree gives its largest, which no other calls.
    """
    return _outline(Source(os.fspath(path), None, main_tree, folders), classes, or_largest)


def outline_text(
    xml: str, *, main_tree: str | None = None, classes: Classes | None = None
) -> Outline:
    """Do as `outline_file` does, for XML in a string."""
    return _outline(Source(TEXT, xml, main_tree), classes)


def _outline(source: Source, classes: Classes | None, or_largest: bool = False) -> Outline:
    report = Report()
    catalog = Catalog(BUILT_IN, {}, classes, allow_unknown=True, reads_own_models=True)
    with report.raising():
        model = read_model(source, catalog, report, needs_main=not or_largest)
    if model.main is None:
        largest = max(model.sizes, key=model.sizes.__getitem__, default=None)
        return _outline(source._replace(main_tree=largest), classes)
    kinds = {spec.id: catalog.kind(spec) for spec in model.used}
    return Outline(
        model.main, model.roots[model.main], kinds, model.own_models, sorted(model.roots)
    )
