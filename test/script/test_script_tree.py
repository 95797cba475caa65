"""The syntax tree, and walking it."""

import pytest

from bt_py.script import parse
from bt_py.script.syntax import (
    Assignment,
    Binary,
    Choice,
    Comparison,
    Name,
    Number,
    Text,
    Unary,
    fold,
    walk,
)

A, B, C = Name("a"), Name("b"), Name("c")


@pytest.mark.parametrize(
    ("code", "tree"),
    [
        ("(pose.position.x)", Name("pose", ("position", "x"))),
        ("a > -0.5", Comparison((A, Number(-0.5)), (">",))),
        ("a + b - c", Binary((A, B, C), ("+", "-"))),
        ("a + b * c", Binary((A, Binary((B, C), ("*",))), ("+",))),
        ("!a && b", Binary((Unary("!", A), B), ("&&",))),
        ("a < b <= c", Comparison((A, B, C), ("<", "<="))),
        ("(a < b) <= c", Comparison((Comparison((A, B), ("<",)), C), ("<=",))),
        ("x := a ? 'yes' : b", Assignment("x", ":=", Choice(A, Text("yes"), B))),
    ],
)
def test_the_tree_of_a_statement(code, tree):
    assert repr(parse(code).statements) == repr((tree,))


def test_walk_goes_from_left_to_right_and_parents_first():
    first, second = parse("x := -a; b ? c : 1").statements
    assert list(walk(first, second)) == [first, Unary("-", A), A, second, B, C, Number(1)]


def test_fold_gives_a_node_the_results_of_its_children_in_order():
    def names(node, parts):
        return node.key if isinstance(node, Name) else f"({' '.join(parts)})"

    (tree,) = parse("a * b + c < d ? -e : f").statements
    assert fold(tree, names) == "((((a b) c) d) (e) f)"
