"""The plan from which a Machine builds its nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from bt_py.core.engine.node import Node
from bt_py.core.model import NodeDef
from bt_py.script import Program, ScriptInput
from bt_py.verify.model.outcomes import Answers
from bt_py.verify.model.outline import Place
from bt_py.verify.model.stand_ins import AnyBranch
from bt_py.verify.search.ports import class_in_proof
from bt_py.verify.search.world import Mode, World
from bt_py.verify.symbolic.scripts import ProofScript


class Part(NamedTuple):
    """How to build one node. With `answers` it stands for all the branches in `members`."""

    place: Place
    cls: type[Node]
    spec: NodeDef
    children: Sequence[Part] = ()
    answers: Answers | None = None
    members: Sequence[Place] = ()

    @staticmethod
    def summary(members: Sequence[Place], answers: Answers) -> Part:
        """Return the part that stands for some branches with one parent."""
        return Part(members[0], AnyBranch, NodeDef("", AnyBranch), (), answers, members)

    @staticmethod
    def in_proof(place: Place, world: World, mode: Mode, children: Sequence[Part]) -> Part:
        """Return the part for one node, with scripts that can run on Unknown values."""
        ports, conditions = dict(place.spec.ports), {}
        for name, port, argument, _, _ in place.deciding_uses():
            if isinstance(argument, Program) and port is None:
                conditions[name] = ProofScript(argument, world.evaluator)
            elif isinstance(argument, Program) and isinstance(port, ScriptInput):
                ports[name] = ProofScript(argument, world.evaluator)
        spec = place.spec._replace(ports=ports, conditions=conditions)
        return Part(place, class_in_proof(place, world, mode), spec, children)
