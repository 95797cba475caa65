"""The checkpoint's parts as they are now, and which of them have yet to be written."""

from __future__ import annotations

import json
from typing import Any

from bt_py.executor.checkpoints.file import REMOVED, Parts


class Journal:
    """Named pieces of JSON data. None stands for a part that is not there."""

    def __init__(self, parts: Parts | None = None) -> None:
        self.parts = parts or {}
        self.changes: Parts = {}

    def get(self, name: str) -> Any:
        """Return a part's data."""
        return json.loads(self.parts.get(name, REMOVED))

    def section(self, prefix: str) -> dict[str, Any]:
        """Return the parts whose names start so, oldest first, by the rest of their names."""
        names = (name for name in self.parts if name.startswith(prefix))
        return {name.removeprefix(prefix): self.get(name) for name in names}

    def put(self, name: str, data: Any) -> bool:
        """Set or remove a part, and tell whether that has changed it."""
        return self.put_text(name, REMOVED if data is None else json.dumps(data))

    def put_text(self, name: str, text: str) -> bool:
        """Do the same with data that `json.dumps` has been applied to."""
        if text == self.parts.get(name, REMOVED):
            return False
        self.changes[name] = self.parts[name] = text
        if text == REMOVED:
            del self.parts[name]
        return True

    def remove_section(self, prefix: str) -> None:
        """Remove the parts whose names start so."""
        for name in [name for name in self.parts if name.startswith(prefix)]:
            self.put(name, None)
