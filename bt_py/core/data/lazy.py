"""Parts of a message that are decoded only if somebody wants all of them."""

from __future__ import annotations

from typing import Any


class Lazy:
    """Stands for a message or a list, and has its fields or items.

    Reading one raises ValueError if it is damaged. Users' code gets what `decoded` makes of it.
    Its own names start with `_`, because no field's does.
    """

    _whole: Any = None

    def _decode(self) -> Any:
        raise NotImplementedError

    def _decoded(self) -> Any:
        if self._whole is None:
            self._whole = self._decode()
        return self._whole


def decoded(value: Any) -> Any:
    """Return what a Lazy stands for, or any other value as it is."""
    return value._decoded() if isinstance(value, Lazy) else value
