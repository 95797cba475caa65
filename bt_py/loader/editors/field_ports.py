"""The fields of messages that trees use, as ports for a palette. Groot2 shows only such ports."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bt_py.loader.catalog import Catalog
from bt_py.loader.pipeline import Source, read_model
from bt_py.loader.problems import Report
from bt_py.loader.reading.field_names import for_groot2


class FieldPort(NamedTuple):
    """One field, on the nodes with one ID."""

    node: str
    direction: str
    name: str


def field_ports(source: Source, catalog: Catalog) -> Iterator[FieldPort]:
    """Yield each field that a node in a source fills or reads."""
    report = Report()
    with report.raising():
        model = read_model(source._replace(every_tree=True), catalog, report, needs_main=False)
    for spec in model.used:
        for name in spec.ports:
            port = spec.cls.find_port(name) if spec.cls else None
            if port and port.name != name:
                yield FieldPort(spec.id, port.direction, for_groot2(spec.cls, name))
