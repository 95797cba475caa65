"""How large a tree may be. Anything past these is refused before it costs time or memory."""

from bt_py.core.tree import MAX_DEPTH

__all__ = ["MAX_CHARACTERS", "MAX_DEPTH", "MAX_FILES", "MAX_INCLUDE_DEPTH", "MAX_NODES"]

MAX_CHARACTERS = 32_000_000
"""In all files together, and again in the attributes of a tree with its subtrees expanded."""
MAX_NODES = 200_000
"""In all files together, and again in a tree with its subtrees expanded."""
MAX_FILES = 1000
MAX_INCLUDE_DEPTH = 32
