"""Reads a recording's first line, or says what the file is instead."""

from __future__ import annotations

import json
from codecs import BOM_UTF8
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from bt_py.core.errors import TreeError
from bt_py.monitor.description import Description, users_of_keys
from bt_py.monitor.recording.files import MAGIC, VERSION
from bt_py.monitor.state import Record

MAX_LINE = 100_000_000
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)
"""What working with a damaged line may raise."""
_COMPRESSED = {
    b"\x1f\x8b": "gzip",
    b"PK\x03\x04": "zip",
    b"BZh": "bzip2",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
}
_FOREIGN = {
    b"\x89MCAP": "a ROS bag",
    b"#ROSBAG": "a ROS bag",
    b"SQLite format": "an SQLite database, such as a ROS bag",
    b"BTCPP4-FileLogger": "a BehaviorTree.CPP log, which Groot2 opens",
}


def _finite(text: str) -> NoReturn:
    raise ValueError(f"{text} is not JSON")


_decoder = json.JSONDecoder(parse_constant=_finite)


def decode(line: bytes) -> Any:
    """Decode one line."""
    return _decoder.decode(line.decode())


def decode_record(line: bytes) -> tuple[Record, bool]:
    """Decode a later line, and tell whether damaged lines of its `log` were left out.

    Nothing depends on those, so the rest of the record still counts.
    """
    try:
        record = decode(line)
    except ValueError:
        rest, field, tail = line.rpartition(b',"log":')  # it is written last
        if not field or b'{"t":' in tail:
            raise
        return decode(rest + b"}"), True
    if "log" not in record:
        return record, False
    log = record["log"]
    record["log"] = list(filter(_is_log_line, log)) if isinstance(log, list) else []
    return record, record["log"] != log


def _is_log_line(line: Any) -> bool:
    match line:
        case [int() | float() as time, int(), str()]:
            return abs(time) < 1e12
    return False


def is_meant_as_one(path: Path) -> bool:
    """Tell whether somebody who opens this file takes it for a recording, and not for a tree."""
    with path.open("rb") as file:
        start = _start_of(file)
    return ".btrec" in path.suffixes or start.startswith((MAGIC, *_COMPRESSED, *_FOREIGN))


def read_header(file: BinaryIO, path: str) -> tuple[float, Description]:
    """Read the first line. Return the Unix time of the start and the tree, or raise TreeError."""
    start = _start_of(file)
    if not start.startswith(MAGIC):
        raise TreeError(_what_it_is(start), path)
    try:
        header = decode(start + file.readline(MAX_LINE))
        if header["version"] > VERSION:
            raise TreeError(
                f"this recording has format version {header['version']}, and this bt_py reads"
                f" up to version {VERSION}; open it with a newer bt_py",
                path,
            )
        _check_tree(header["tree"])
        if not 0 <= header["started"] < 1e12:
            raise ValueError("a start that is no time")
    except DAMAGE:
        raise TreeError("the recording's first line is damaged", path) from None
    return header["started"], header["tree"]


def _start_of(file: BinaryIO) -> bytes:
    return file.read(len(BOM_UTF8 + MAGIC)).removeprefix(BOM_UTF8)


def _what_it_is(start: bytes) -> str:
    for magic, name in _COMPRESSED.items():
        if start.startswith(magic):
            return f"this file is compressed with {name}; unpack it first"
    for magic, name in _FOREIGN.items():
        if start.startswith(magic):
            return f"this is not a bt_py recording, but {name}"
    return "this is not a bt_py recording" if start else "this file is empty"


def _check_tree(tree: Any) -> None:
    """Raise unless the page can draw this."""
    shapes = {"id": str, "name": str, "kind": str, "parent": int, "attributes": dict}
    if not (tree["nodes"] and isinstance(tree["name"], str) and isinstance(tree["ports"], dict)):
        raise ValueError("no tree")
    for index, node in enumerate(tree["nodes"]):
        if not all(isinstance(node[key], shape) for key, shape in shapes.items()):
            raise ValueError("a bad node")
        if not min(index, 1) <= node["parent"] <= index:
            raise ValueError("a node before its parent")
    users_of_keys(tree, "reads")
