"""The syntax tree of a script, and two ways to walk it. Parentheses leave no node."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias, TypeVar, cast

T = TypeVar("T")


class Number(NamedTuple):
    """A number as written, with its sign. `true` and `false` are the reals 1 and 0."""

    value: int | float


class Truth(Number):
    """A number that is written as `true` or `false`."""


class Text(NamedTuple):
    """What stands between quotes."""

    value: str


class Name(NamedTuple):
    """A key or an enum name, and the fields to follow from it."""

    key: str
    fields: tuple[str, ...] = ()


class Index(NamedTuple):
    """A path with a step that is worked out: `stations[id].yaw` has the steps `id` and `'yaw'`."""

    base: Name
    steps: tuple[Expression, ...]


class Unary(NamedTuple):
    """`-a`, `~a` or `!a`."""

    symbol: str
    operand: Expression


class Binary(NamedTuple):
    """Operators of one precedence, applied from the left: `a + b - c` is one node.

    There is one symbol between each two operands. Every operand is evaluated, also beside `&&`.
    """

    operands: tuple[Expression, ...]
    symbols: tuple[str, ...]


class Comparison(NamedTuple):
    """`a < b`, or a chain such as `a < b <= c`, which stops at the first link that fails."""

    operands: tuple[Expression, ...]
    symbols: tuple[str, ...]


class Choice(NamedTuple):
    """`test ? yes : no`, which evaluates one branch."""

    test: Expression
    yes: Expression
    no: Expression


class Call(NamedTuple):
    """`function(a, b)`, with every argument evaluated. `a in b` calls `in`, and `[a, b]` `[]`."""

    function: str
    arguments: tuple[Expression, ...]


class Assignment(NamedTuple):
    """`key := value`, or the same with `=`, `+=`, `-=`, `*=` or `/=`."""

    key: str
    symbol: str
    value: Expression

    @property
    def operator(self) -> str:
        """What combines the old value with the new: `+` for `+=`, nothing for `:=` and `=`."""
        return "" if self.symbol in (":=", "=") else self.symbol[0]


Expression: TypeAlias = (
    Number | Text | Name | Index | Unary | Binary | Comparison | Choice | Call | Assignment
)


def children(node: Expression) -> tuple[Expression, ...]:
    """Return the expressions directly inside a node, as they are written."""
    match node:
        case Number() | Text() | Name():
            return ()
        case Index():
            return (node.base, *node.steps)
        case Unary():
            return (node.operand,)
        case Binary() | Comparison():
            return node.operands
        case Choice():
            return (node.test, node.yes, node.no)
        case Call():
            return node.arguments
        case Assignment():
            return (node.value,)


def with_children(node: Expression, new: Sequence[Expression]) -> Expression:
    """Return a node that is like this one, but has these expressions directly inside it."""
    match node:
        case Number() | Text() | Name():
            return node
        case Index():
            return Index(cast(Name, new[0]), tuple(new[1:]))
        case Unary():
            return Unary(node.symbol, new[0])
        case Binary() | Comparison():
            return node._replace(operands=tuple(new))
        case Choice():
            return Choice(*new)
        case Call():
            return node._replace(arguments=tuple(new))
        case Assignment():
            return node._replace(value=new[0])


def walk(*roots: Expression) -> Iterator[Expression]:
    """Yield every node, from left to right, and each before its children."""
    waiting = list(reversed(roots))
    while waiting:
        node = waiting.pop()
        yield node
        waiting.extend(reversed(children(node)))


def fold(root: Expression, combine: Callable[[Expression, list[T]], T]) -> T:
    """Call `combine` on each node with its results for the node's children; return the root's.

    Children come first, from left to right. Use this instead of recursion: a tree can be over
    500 nodes deep.
    """
    backwards, waiting = [], [root]
    while waiting:
        backwards.append(waiting.pop())
        waiting.extend(children(backwards[-1]))
    results: list[T] = []
    for node in reversed(backwards):
        first_child = len(results) - len(children(node))
        results[first_child:] = [combine(node, results[first_child:])]
    return results[0]
