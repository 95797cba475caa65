"""What the class of a node declares: its ports, its state, and the facts that checks use."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from bt_py.core.data.ports import Port
from bt_py.core.engine.class_checks import check_class
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.node_resource import NodeResource
from bt_py.core.engine.state import Declaration, Until

_FREE_FOR_PORTS = {"status", "failure", "logger"}


class Declared:
    """Collects the ports and the state that a node class declares, and holds its other facts."""

    __slots__ = ()

    ports: ClassVar[Mapping[str, Port[Any]]] = {}
    """The class's ports, by their name in a tree."""
    absent_ports: ClassVar[Mapping[str, str]] = {}
    """For a port that only other versions of the node have: what to tell a tree that gives it."""
    variant_of: ClassVar[type | None] = None
    """The class from which this one differs only in its ports. A subclass does not inherit that."""
    declared_state: ClassVar[Mapping[str, Declaration]] = {}
    """The class's State, by attribute."""
    declared_belongings: ClassVar[tuple[NodeResource[Any], ...]] = ()
    """The class's publishers, subscriptions and parameters."""
    node_kind: ClassVar[str] = "Action"
    """`Action`, `Condition`, `Control`, `Decorator` or `SubTree`, as in a palette."""
    child_count: ClassVar[tuple[int, int | None]] = (0, 0)
    """The fewest and the most children."""
    asynchronous: ClassVar[bool] = False
    """Whether the node may be RUNNING even though no child of its own is."""
    reads_topic: ClassVar[bool] = False
    """Whether the node has a subscription of its own, and so may fail for lack of data."""
    falls_back: ClassVar[bool] = False
    """Whether a lack of its own data may start the next branch, as `fall_back` lets a feed's."""
    resumes_in_place: ClassVar[bool] = False
    """Whether all of a leaf's work is in its State, so that a pause need not halt it."""
    node_facts: ClassVar[Facts] = Facts()
    """How the node behaves, for the warnings of `bt_py check`."""
    also_writes: ClassVar[tuple[str, ...]] = ()
    """The keys that it writes although no port names them. For a proof, each class must say so."""
    unwritten: ClassVar[bool] = False
    """Whether its methods are still as `bt_py port` left them. Such a class cannot be built."""

    _initial_until: ClassVar[Mapping[Until, list[tuple[str, Any]]]] = {}
    _reserved_names: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls, engine: bool = False) -> None:
        """Read a new class. The names in an `engine` class are kept from its subclasses' ports."""
        own = {name: each for name, each in vars(cls).items() if isinstance(each, Declaration)}
        for name, declaration in own.items():
            setattr(cls, name, declaration.initial)
        bases = [base for base in cls.__bases__ if issubclass(base, Declared)]
        inherited = {name: each for base in bases for name, each in base.declared_state.items()}
        cls.declared_state = inherited | own
        cls._initial_until = {
            reached: [
                (name, each.initial)
                for name, each in cls.declared_state.items()
                if each.until <= reached
            ]
            for reached in Until
        }
        if cls.node_facts.may_finish is None and any(base.node_facts.may_finish for base in bases):
            cls.node_facts = replace(cls.node_facts, may_finish=True)
        members = {key: value for base in cls.__mro__[::-1] for key, value in vars(base).items()}
        cls.ports = {port.name: port for port in members.values() if isinstance(port, Port)}
        cls.declared_belongings = tuple(b for b in members.values() if isinstance(b, NodeResource))
        if any(each.reads_topic for each in cls.declared_belongings):
            cls.reads_topic = True
        cls._reserved_names = frozenset().union(*(base._reserved_names for base in bases))
        if engine:
            cls._reserved_names |= members.keys() - _FREE_FOR_PORTS
        else:
            check_class(cls, cls.ports.values(), cls._reserved_names)

    @classmethod
    def declared_writes(cls) -> tuple[str, ...] | None:
        """Return the `also_writes` that this very class gives. A base cannot speak for its code."""
        keys = vars(cls).get("also_writes")
        return (keys,) if isinstance(keys, str) else keys

    @classmethod
    def node_acts(cls) -> bool:
        """Tell whether such a node may do something outside the tree, such as move the robot."""
        return cls.node_kind == "Action" and cls.node_facts.acts

    @classmethod
    def find_port(cls, attribute: str) -> Port[Any] | None:
        """Return the port that takes this attribute of a tree, if there is one."""
        if attribute in cls.ports:
            return cls.ports[attribute]
        port = cls.ports.get(attribute.partition(".")[0])
        return port if port is not None and port.family else None

    @classmethod
    def check_child_count(cls, count: int) -> None:
        """Raise ValueError unless this kind of node may have so many children."""
        fewest, most = cls.child_count
        if count < fewest or (most is not None and count > most):
            wanted = f"exactly {most}" if fewest == most else f"{fewest} to {most}"
            wanted = f"at least {fewest}" if most is None else wanted if most else "no"
            noun = "child" if (most or fewest) == 1 else "children"
            raise ValueError(f"takes {wanted} {noun}, but has {count}")

    @classmethod
    def check_port_value(cls, port: str, value: Any, children: int) -> None:
        """Raise ValueError if a node with so many children cannot use this value of a port."""
