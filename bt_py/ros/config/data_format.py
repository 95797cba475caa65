"""Reads the YAML or JSON of a data file, and notes the line of each value."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from typing import Any

import yaml

from bt_py.core.data.values import parse_number, typed_number
from bt_py.core.errors import TreeError

MAX_VALUES = 200_000
MAX_DEPTH = 20
Location = tuple[str, ...]
_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_WORDS: dict[str, Any] = {
    **dict.fromkeys(("true", "yes", "on"), True),
    **dict.fromkeys(("false", "no", "off"), False),
    **dict.fromkeys(("null", "~"), None),
    **{f"{sign}.inf": float(f"{sign}inf") for sign in ("", "+", "-")},
    ".nan": math.nan,
}


class DataReader:
    """YAML's own rules would turn `007` into 7, `12:30` into 750, and a name `on` into true."""

    def __init__(self, path: str, raw: bytes) -> None:
        self.lines: dict[Location, int] = {}
        self._path, self._raw = path, raw
        self._anchors: dict[str, tuple[Any, int]] = {}
        """Each value that has a name, with the number of values in it."""
        self._count = 0
        self._events: Iterator[Any]

    def read(self) -> Any:
        """Return the whole map or list, or raise TreeError."""
        try:
            text = self._raw.decode(json.detect_encoding(self._raw))
            if self._path.lower().endswith(".json") and text.strip():
                whole = json.loads(text)
                # But for tabs and some escapes JSON is YAML, whose parser finds lines and repeats.
                self._document(text.replace("\t", " ").replace("\\u", "u"))
                return whole
            return self._document(text)
        except UnicodeDecodeError as error:
            line = self._raw.count(b"\n", 0, error.start) + 1
            raise TreeError("this is not UTF-8; save the file as UTF-8", self._path, line) from None
        except json.JSONDecodeError as error:
            is_lax = error.doc[error.pos :].startswith(("/", "#", "]", "}"))
            hint = "; JSON has no comments, and no comma after the last item" if is_lax else ""
            raise TreeError(f"bad JSON: {error.msg}{hint}", self._path, error.lineno) from None
        except yaml.MarkedYAMLError as error:
            raise self._bad_yaml(error, text.rstrip().split("\n")) from None
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            raise TreeError(" ".join(str(error).split()), self._path) from None

    def _bad_yaml(self, error: Any, lines: list[str]) -> TreeError:
        """A bracket or a quote that is never closed shows only later, so name where it opened."""
        line, start = error.problem_mark.line + 1, error.context_mark
        problem = f"bad YAML: {error.problem}"
        if start is not None and start.line + 1 != line and "block" not in error.context:
            problem, line = f"{problem} by line {line}, {error.context}", start.line + 1
        if line > len(lines):
            problem, line = f"{problem}; a bracket is still open at the end", len(lines)
        if "\xa0" in lines[line - 1]:
            problem += "; this line has a no-break space, so type its spaces again"
        elif "any token" in problem or "tab" in problem:
            problem += "; indent with spaces, not tabs, and put odd text in quotes"
        return TreeError(problem, self._path, line)

    def _document(self, text: str) -> Any:
        self._events = yaml.parse(text, _PARSER)
        next(self._events)
        if not isinstance(next(self._events), yaml.DocumentStartEvent):
            raise TreeError("the file is empty; an empty map is {}", self._path, 1)
        first = next(self._events)
        whole = self._value(first, ())
        if not isinstance(whole, dict | list):
            raise self._mistake(first, "expected a map or a list; put a space after each ':'")
        next(self._events)
        if isinstance(after := next(self._events), yaml.DocumentStartEvent):
            raise self._mistake(after, "a data file has one document; remove this '---'")
        return whole

    def _value(self, event: Any, location: Location) -> Any:
        self.lines.setdefault(location, _line(event))
        before, self._count = self._count, self._count + 1
        if self._count > MAX_VALUES or len(location) > MAX_DEPTH:
            limit = f"{MAX_VALUES:,} values, nested {MAX_DEPTH} levels"
            raise self._mistake(event, f"too large: the limit is {limit}")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._mistake(event, f"there is no &{event.anchor} above this")
            value, size = self._anchors[event.anchor]
            self._count += size
            return value
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event, location)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(it, (*location, str(at))) for at, it in enumerate(self._inside())]
        else:
            value = self._map(location)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _inside(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _map(self, location: Location) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for event in self._inside():
            if type(event) is not yaml.ScalarEvent:
                raise self._mistake(event, "expected the name of an entry")
            name, inner = event.value, (*location, event.value)
            if name in found:
                raise self._mistake(event, f"'{name}' is already on line {self.lines[inner]}")
            self.lines[inner] = _line(event)
            found[name] = self._value(next(self._events), inner)
        merged, place = found.pop("<<", []), (*location, "<<")
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise TreeError("'<<' needs a map", self._path, self.lines[place])
            found = defaults | found
        return found

    def _scalar(self, event: Any, location: Location) -> Any:
        text = event.value
        if event.style or (event.tag or "").endswith(":str"):
            return text
        if not text:
            advice = "write 1.5 and not 1,5, put a space after ':', and '' for empty text"
            line = self.lines[location]
            raise TreeError(f"'{'.'.join(location)}' has no value; {advice}", self._path, line)
        number = parse_number(text)
        if number is None or text.isalpha():
            return _WORDS.get(text.lower(), text)
        return number if str(number) == text else typed_number(text)

    def _mistake(self, event: Any, message: str) -> TreeError:
        return TreeError(message, self._path, _line(event))


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
