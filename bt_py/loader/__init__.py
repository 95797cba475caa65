"""From XML to a description with files and lines, its checks, and the tree built from it."""

from bt_py.loader.editors.palette import palette, palette_element
from bt_py.loader.factory import Factory
from bt_py.loader.outline import Outline, outline_file
from bt_py.loader.problems import Problem

__all__ = [
    "Factory",
    "Outline",
    "Problem",
    "outline_file",
    "palette",
    "palette_element",
]
