"""Takes a serialised message together with the ID of its publisher.

Before Kilted, rclpy leaves that ID out. So there rcl's own function is called, whose structures
are the same in every one of those releases.
"""

from __future__ import annotations

import ctypes
from functools import cache
from typing import Any

import rclpy.subscription

from bt_py.ros.transport.interface import Received

_RCL_OK, _NOTHING_TO_TAKE = 0, 401
_GID_SIZE = 16


class _Allocator(ctypes.Structure):
    _fields_ = (("functions_and_state", ctypes.c_void_p * 5),)


class _SerialisedMessage(ctypes.Structure):
    _fields_ = (
        ("buffer", ctypes.c_void_p),
        ("length", ctypes.c_size_t),
        ("capacity", ctypes.c_size_t),
        ("allocator", _Allocator),
    )


class _MessageInfo(ctypes.Structure):
    _fields_ = (
        ("source_timestamp", ctypes.c_int64),
        ("received_timestamp", ctypes.c_int64),
        ("sequence_numbers", ctypes.c_uint64 * 2),
        ("middleware", ctypes.c_void_p),
        ("publisher_gid", ctypes.c_ubyte * 24),  # Humble's size; later releases use 16
        ("from_intra_process", ctypes.c_bool),
    )


class _Rcl:
    """One buffer serves all subscriptions, since only the loop's thread takes messages."""

    def __init__(self) -> None:
        library = ctypes.PyDLL("librcl.so")  # rclpy has loaded it
        library.rcutils_get_default_allocator.restype = _Allocator
        self._message = _SerialisedMessage(allocator=library.rcutils_get_default_allocator())
        self._info = _MessageInfo()
        self._take = library.rcl_take_serialized_message
        self._take.argtypes = [ctypes.c_void_p] * 4
        self._places = ctypes.addressof(self._message), ctypes.addressof(self._info)

    def take(self, subscription: Any) -> Received | None:
        code = self._take(subscription.handle.pointer, *self._places, None)
        if code == _NOTHING_TO_TAKE:
            return None
        if code != _RCL_OK:
            raise RuntimeError(f"rcl could not take from {subscription.topic_name}: error {code}")
        raw, info = ctypes.string_at(self._message.buffer, self._message.length), self._info
        sender = bytes(info.publisher_gid)[:_GID_SIZE]
        return Received(raw, info.source_timestamp, info.received_timestamp, sender)


_rcl = cache(_Rcl)


def _take_through_rcl(subscription: Any) -> Received | None:
    return _rcl().take(subscription)


def _take_through_rclpy(subscription: Any) -> Received | None:
    taken = subscription.handle.take_message(subscription.msg_type, True)
    if taken is None:
        return None
    raw, info = taken
    sender = bytes(info["publisher_gid"]["data"])[:_GID_SIZE]
    return Received(raw, info["source_timestamp"], info["received_timestamp"], sender)


_NAMES_PUBLISHERS = "publisher_gid" in getattr(
    getattr(rclpy.subscription, "MessageInfo", None), "__annotations__", ()
)
take = _take_through_rclpy if _NAMES_PUBLISHERS else _take_through_rcl
"""Returns a raw subscription's next message, or None."""
