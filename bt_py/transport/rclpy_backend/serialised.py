"""Takes messages and replies as bytes, and sends requests that are bytes, through rcl itself.

rclpy has no serialised requests or replies. Before Kilted it also does not say who has published a
message. The structures here are the same in every release that they are used on.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import rclpy.subscription
from rclpy.type_support import check_for_type_support

from bt_py.transport.interface import Received
from bt_py.transport.rclpy_backend.releases import RCL

_OK, _NO_MESSAGE, _NO_REPLY = 0, 401, 501
GID_SIZE = 16
"""The bytes that identify an endpoint. Humble pads them to 24."""
_POINTER = ctypes.c_void_p


class _Allocator(ctypes.Structure):
    _fields_ = (("functions_and_state", _POINTER * 5),)


class _Bytes(ctypes.Structure):
    _fields_ = (
        ("buffer", _POINTER),
        ("length", ctypes.c_size_t),
        ("capacity", ctypes.c_size_t),
        ("allocator", _Allocator),
    )


class _MessageInfo(ctypes.Structure):
    _fields_ = (
        ("source_timestamp", ctypes.c_int64),
        ("received_timestamp", ctypes.c_int64),
        ("sequence_numbers", ctypes.c_uint64 * 2),
        ("middleware", _POINTER),
        ("publisher_gid", ctypes.c_ubyte * 24),  # Humble's size; later releases use 16
        ("from_intra_process", ctypes.c_bool),
    )


class _ReplyInfo(ctypes.Structure):
    _fields_ = (
        ("timestamps", ctypes.c_int64 * 2),
        ("client_gid", ctypes.c_ubyte * GID_SIZE),
        ("sequence_number", ctypes.c_int64),
    )


def _function(name: str, pointers: int) -> Any:
    return ctypes.PYFUNCTYPE(ctypes.c_int, *[_POINTER] * pointers)((name, RCL))


_take_message = _function("rcl_take_serialized_message", 4)
_take_reply = _function("rcl_take_response_with_info", 3)
_send_request = _function("rcl_send_request", 3)
_serialise = _function("rmw_serialize", 3)
_deserialise = _function("rmw_deserialize", 3)
_unwrap = ctypes.PYFUNCTYPE(_POINTER, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

# One buffer serves everything, since only the loop's thread takes messages and replies.
_taken = _Bytes(allocator=ctypes.PYFUNCTYPE(_Allocator)(("rcutils_get_default_allocator", RCL))())
_info = _MessageInfo()
_TAKEN, _INFO = ctypes.addressof(_taken), ctypes.addressof(_info)


def _require(code: int, what: str) -> None:
    if code != _OK:
        raise RuntimeError(f"rcl could not {what}: error {code}")


class _CType:
    """The functions that ROS has generated for a message type's form in C."""

    def __init__(self, cls: Any) -> None:
        check_for_type_support(cls)
        self.support = _unwrap(cls._TYPE_SUPPORT, None)
        self._create = ctypes.PYFUNCTYPE(_POINTER)(_unwrap(cls._CREATE_ROS_MESSAGE, None))
        self._destroy = ctypes.PYFUNCTYPE(None, _POINTER)(_unwrap(cls._DESTROY_ROS_MESSAGE, None))

    @contextmanager
    def blank(self) -> Iterator[int]:
        """Give the address of a new message, until the block ends."""
        message = self._create()
        try:
            yield message
        finally:
            self._destroy(message)


_c_type = cache(_CType)


def take_reply(client: Any) -> tuple[int, bytes] | None:
    """Return a client's next reply, after the number of its request, or None."""
    kind, info = _c_type(client.srv_type.Response), _ReplyInfo()
    with kind.blank() as reply:
        code = _take_reply(client.handle.pointer, ctypes.addressof(info), reply)
        if code == _NO_REPLY:
            return None
        _require(code or _serialise(reply, kind.support, _TAKEN), f"hear {client.srv_name}")
    return info.sequence_number, ctypes.string_at(_taken.buffer, _taken.length)


def send_request(client: Any, raw: bytes) -> int:
    """Send a request, and return its number."""
    kind, number = _c_type(client.srv_type.Request), ctypes.c_int64()
    given = _Bytes(ctypes.cast(ctypes.c_char_p(raw), _POINTER), len(raw), len(raw))
    with kind.blank() as request:
        code = _deserialise(ctypes.addressof(given), kind.support, request)
        code = code or _send_request(client.handle.pointer, request, ctypes.addressof(number))
    _require(code, f"call {client.srv_name}")
    return number.value


def _take_through_rcl(subscription: Any) -> Received | None:
    code = _take_message(subscription.handle.pointer, _TAKEN, _INFO, None)
    if code == _NO_MESSAGE:
        return None
    _require(code, "take a message")
    raw, sender = ctypes.string_at(_taken.buffer, _taken.length), bytes(_info.publisher_gid)
    return Received(raw, _info.source_timestamp, _info.received_timestamp, sender[:GID_SIZE])


def _take_through_rclpy(subscription: Any) -> Received | None:
    taken = subscription.handle.take_message(subscription.msg_type, True)
    if taken is None:
        return None
    raw, info = taken
    sender = bytes(info["publisher_gid"]["data"])[:GID_SIZE]
    return Received(raw, info["source_timestamp"], info["received_timestamp"], sender)


_NAMES_PUBLISHERS = "publisher_gid" in getattr(
    getattr(rclpy.subscription, "MessageInfo", None), "__annotations__", ()
)
take_message = _take_through_rclpy if _NAMES_PUBLISHERS else _take_through_rcl
"""Returns a raw subscription's next message, or None."""
