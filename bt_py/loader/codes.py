"""The kinds of problem that a check finds. Programs rely on these codes, so none ever changes."""

from __future__ import annotations

from enum import Enum

from bt_py.core.errors import TreeError


class Code(Enum):
    """Each member's value says how such a problem is mended."""

    CANNOT_START = "Mend the command line, the plugin or the parameter file."
    UNREADABLE_FILE = "Give the path of a file that exists and can be read."
    UNKNOWN_PACKAGE = "Build the package and source its workspace."
    BAD_ENCODING = "Save the file as UTF-8."
    BAD_XML = "Mend the XML at this line."
    BAD_PYTHON = "Mend the Python code at this line."
    BAD_STRUCTURE = "Put each tree in a <BehaviorTree>, directly in <root>."
    BAD_INCLUDE = 'Write <include path="..."/>, with an XML file that does not include this one.'
    TOO_LARGE = "Make the tree smaller, or mend the errors before this one."
    FORMAT_MIX = "Give <root> a BTCPP_format of 3 or 4, and keep to that format."
    NO_MAIN_TREE = "Name one of the file's trees as the main one."
    DUPLICATE_TREE = "Give one of the two trees another ID."
    UNKNOWN_TREE = "Name a tree that exists, or include its file."
    RECURSIVE_TREE = "Use Repeat or RetryUntilSuccessful in place of the call."
    UNKNOWN_NODE = "Mend the node's ID, or load its plugin."
    UNWRITTEN_NODE = "Write the class's methods, and delete its line `unwritten = True`."
    CHILD_COUNT = "Add or remove children. A Sequence makes several into one."
    UNKNOWN_PORT = "Use one of the node's ports, or remove the attribute."
    UNKNOWN_ATTRIBUTE = "Mend the attribute's name, or remove it."
    MISSING_PORT = "Give the port a value or a {key}."
    BAD_VALUE = "Give a value that the port or field can take."
    BAD_SCRIPT = "Mend the script."
    UNKNOWN_TYPE = "Mend the type's name, or source the workspace that has it."
    UNKNOWN_FIELD = "Use a field that the message has."
    WRITES_FED_KEY = "Write to another key."
    KEY_CAN_CHANGE = "Give the port a constant, or a key that nothing writes."
    NOT_FED = "Add a feed for the key under topics, or use a key that has one."
    SILENCE_STARTS_ACTION = "Put IsDataFresh before the node, or set if_stale or fall_back."
    UNWRITTEN_KEY = "Write the key first, pass it to the subtree, or give it an initial value."
    GUARD_ASKED_ONCE = "Put the guard and then the action in a ReactiveSequence."
    ANSWER_DISCARDED = "Put the step that the condition guards under the ForceSuccess too."
    NO_TIME_LIMIT = "Put a Timeout over the action."
    ENDLESS_RESTART = "Put the two nodes in a plain Sequence or Fallback."
    GUARD_NOT_REACHED = "Put the guards first, and the asynchronous node last."
    WHILE_SKIPS_STEP = "Move _while to the Sequence."
    CLEAN_UP_CUT_SHORT = "Use a node that ends within a tick."
    NEVER_RUNS = "Reorder the nodes, or remove this one."
    REPLY_NOT_JUDGED = "Say with success_if which replies are a success."
    IGNORED_PARAMETER = "Remove the parameter, or mend its name."
    NEVER_SUCCEEDS = "Remove if_empty, and test the list's length before the loop."
    NUMBER_AS_TEXT = "Store the number with a Script."
    LITERAL_BRACES = "Join the text in a Script, and give the port its key."
    WRITES_PATH = "Write to a key with no dot or bracket in its name."
    NO_XML_FORM = "Write this part in a way that XML can hold."

    @property
    def text(self) -> str:
        """The code as users see it, such as `unknown-port`."""
        return self.name.lower().replace("_", "-")


class LoadError(TreeError):
    """A problem after which a check cannot go on."""

    def __init__(self, code: Code, message: str, file: str = "", line: int = 0) -> None:
        super().__init__(message, file, line)
        self.code = code
