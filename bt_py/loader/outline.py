"""A tree's shape, for drawing it. None of its node classes need exist."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bt_py.core.model import NodeDef
from bt_py.loader.catalog import Catalog, Classes
from bt_py.loader.pipeline import FilePath, read_model, source_of
from bt_py.loader.problems import Report
from bt_py.loader.reading.elements import Element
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
    path: FilePath,
    *,
    main_tree: str | None = None,
    classes: Classes | None = None,
    folders: Sequence[str] = (),
    or_largest: bool = False,
) -> Outline:
    """Read the main tree of a file or of XML text, or raise TreeError. `classes` are further nodes.

    With `or_largest`, a file that singles out no tree gives its largest, which no other calls.
    """
    report = Report()
    catalog = Catalog(BUILT_IN, {}, classes, allow_unknown=True, reads_own_models=True)
    with report.raising():
        model = read_model(
            source_of(path, main_tree, folders), catalog, report, needs_main=not or_largest
        )
    if model.main is None:
        largest = max(model.sizes, key=model.sizes.__getitem__, default=None)
        return outline_file(path, main_tree=largest, classes=classes, folders=folders)
    kinds = {spec.id: catalog.kind(spec) for spec in model.used}
    return Outline(
        model.main, model.roots[model.main], kinds, model.own_models, sorted(model.roots)
    )
