"""BehaviorTree.CPP's script language, with read-only access to the fields of messages."""

from bt_py.script.closures import Scope
from bt_py.script.port import ScriptInput
from bt_py.script.program import Program, parse
from bt_py.script.text import Template, TextInput
from bt_py.script.tokens import ScriptError

__all__ = ["Program", "Scope", "ScriptError", "ScriptInput", "Template", "TextInput", "parse"]
