"""Finds and describes the types that ROS has generated. Importing this needs no ROS."""

from __future__ import annotations

import importlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from operator import attrgetter
from typing import Any

from bt_py.core.errors import did_you_mean
from bt_py.transport.interface import ActionType, ServiceType
from bt_py.transport.messages import BasicKind, Kind, ListKind, MessageKind, TextKind


def are_installed() -> bool:
    """Tell whether ROS is sourced, so that a type that cannot be found is a mistake."""
    return importlib.util.find_spec("rosidl_parser") is not None


def is_generated(name: str) -> bool:
    """Tell whether `pkg/<kind>/Type` has its usual file. Importing it takes far longer."""
    parts = re.fullmatch(r"([a-z]\w*)/(msg|srv|action)/([A-Z][A-Za-z0-9]*)", name)
    package = parts and importlib.util.find_spec(parts[1])
    if not parts or not package:
        return False
    file = re.sub("[A-Z]", r"_\g<0>", parts[3]).lower() + ".py"
    folders = package.submodule_search_locations or ()
    return any(os.path.isfile(os.path.join(folder, parts[2], file)) for folder in folders)


def load_interface(name: Any, kind: str) -> Any:
    """Import `pkg/<kind>/Type` or `pkg/Type`, where `kind` is msg, srv or action."""
    if not isinstance(name, str):
        return name
    package, *middle, last = parts = name.strip().split("/") if "/" in name else ["", ""]
    if middle not in ([], [kind]) or not all(part.isidentifier() for part in parts):
        raise ValueError(f"expected a type such as pkg/{kind}/Type, got '{name}'")
    try:
        module = importlib.import_module(f"{package}.{kind}")
    except ImportError as error:
        raise ValueError(f"unknown type '{name}': {error}; is its workspace sourced?") from None
    types = [key for key in vars(module) if key[0].isupper()]
    if last not in types:
        raise ValueError(f"unknown type '{name}'{did_you_mean(last, types)}")
    return getattr(module, last)


@cache
def message_type(name: Any) -> MessageKind:
    """Describe a message, given its name or its class."""
    return _GeneratedMessage(load_interface(name, "msg"))


@cache
def service_type(name: Any) -> ServiceType:
    """Describe a service."""
    cls = load_interface(name, "srv")
    return ServiceType(_name_of(cls), message_type(cls.Request), message_type(cls.Response))


@cache
def action_type(name: Any) -> ActionType:
    """Describe an action."""
    cls = load_interface(name, "action")
    return ActionType(_name_of(cls), *map(message_type, (cls.Goal, cls.Feedback, cls.Result)))


def _name_of(cls: Any) -> str:
    return "/".join([*cls.__module__.split(".")[:2], cls.__name__])


class _GeneratedMessage(MessageKind):
    """Checks a finished message quickly, by reading the slots behind its fields."""

    def __init__(self, cls: Any) -> None:
        names = cls.get_fields_and_field_types()
        kinds = [_kind_of(slot, cls) for slot in cls.SLOT_TYPES]
        fields = dict(zip(names, kinds, strict=True))
        constants = {key: getattr(cls, key) for key in dir(type(cls)) if _is_constant(key)}
        super().__init__(cls, _name_of(cls), fields, constants)
        # One C call fetches every leaf of a nested message, which keeps a long path cheap to check.
        leaves = list(self._leaves(""))
        typed = [leaf for leaf in leaves if leaf[1].python_type]
        self._typed = attrgetter("__class__", "__class__", *(path for path, _ in typed))
        self._types = [type(cls), type(cls), *(kind.python_type for _, kind in typed)]
        self._ranged = [(at, *kind.limits) for at, (_, kind) in enumerate(typed, 2) if kind.limits]
        self._others = [(attrgetter(path), kind) for path, kind in leaves if not kind.python_type]
        nested = list(self._nested(""))
        self._classes = attrgetter("__class__", "__class__", *(path for path, _ in nested))
        self._expected_classes = (cls, cls, *(inner for _, inner in nested))

    def enumerations(self) -> list[Mapping[str, Any]]:
        module = sys.modules.get(f"{self.name.partition('/')[0]}.msg")
        classes = (
            [each for name, each in vars(module).items() if name[0].isupper()] if module else []
        )
        return [message_type(each).constants for each in classes if not each.SLOT_TYPES]

    def _leaves(self, prefix: str) -> Iterable[tuple[str, Kind]]:
        for name, kind in self.fields.items():
            if isinstance(kind, _GeneratedMessage):
                yield from kind._leaves(f"{prefix}_{name}.")
            else:
                yield f"{prefix}_{name}", kind

    def _nested(self, prefix: str) -> Iterable[tuple[str, Any]]:
        for name, kind in self.fields.items():
            if isinstance(kind, _GeneratedMessage):
                yield f"{prefix}_{name}.__class__", kind.cls
                yield from kind._nested(f"{prefix}_{name}.")

    def is_sound(self, message: Any) -> bool:
        try:
            if self._classes(message) != self._expected_classes:
                return False
            values = self._typed(message)
            if list(map(type, values)) != self._types:
                return False
            for at, lowest, highest in self._ranged:
                if not lowest <= values[at] <= highest:
                    return False
            for get, kind in self._others:
                if kind.convert(get(message), {}) is not get(message):
                    return False
        except (AttributeError, ValueError):
            return False
        return True


def _is_constant(name: str) -> bool:
    return name.isupper() and not name.startswith("_") and not name.endswith("__DEFAULT")


def _kind_of(slot: Any, owner: Any) -> Kind:
    from rosidl_parser import definition

    if isinstance(slot, definition.AbstractNestedType):
        size = getattr(slot, "size", 0)
        return ListKind(
            _kind_of(slot.value_type, owner), size, size or getattr(slot, "maximum_size", None)
        )
    if isinstance(slot, definition.NamespacedType):
        is_action_part = slot.namespaces[-1] == "action"  # not every release exports those
        module = owner.__module__ if is_action_part else ".".join(slot.namespaces)
        return message_type(getattr(importlib.import_module(module), slot.name))
    if isinstance(slot, definition.AbstractGenericString):
        is_wide = isinstance(slot, definition.AbstractWString)
        return TextKind(getattr(slot, "maximum_size", None), is_wide)
    return BasicKind(slot.typename)
