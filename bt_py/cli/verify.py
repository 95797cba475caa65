"""`bt_py verify`: prove that a tree keeps the robot's rules, or tell how it can break one."""

from __future__ import annotations

import argparse
import gc
import math
import os
import sys
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bt_py.cli.common import ROBOT_OPTIONS, Subparsers, add_command
from bt_py.core.data.values import parse_number
from bt_py.core.errors import TreeError, did_you_mean

if TYPE_CHECKING:
    from bt_py.verify.findings import Findings
    from bt_py.verify.prover import Limits, Prover, Verdict
    from bt_py.verify.rules import Rule

_EXIT_CODES = {"broken": 1, "undecided": 3}
_SECONDS_OF_SILENCE = 3.0


def _positive(text: str) -> float:
    number = parse_number(text)
    if number is None or not 0 < number < math.inf:
        raise argparse.ArgumentTypeError(f"expected a number above 0, got '{text}'")
    return number


def add_parser(subparsers: Subparsers) -> None:
    """Declare the command."""
    about = "prove the rules in a parameter file; exit 1 if one is broken, 3 if one is undecided"
    shared = (*ROBOT_OPTIONS, "--models", "--allow-unknown", "--main-tree")
    parser = add_command(subparsers, "verify", run, about, *shared)
    parser.add_argument("file", nargs="?", metavar="TREE", help="default: the trees of --params")
    parser.add_argument(
        "--rule",
        action="append",
        default=[],
        metavar="NAME",
        help="only this rule; may be repeated",
    )
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument("--save-test", metavar="FILE", help="write the stories as pytest tests")
    parser.add_argument(
        "--record", metavar="FOLDER", help="write each story as a recording for bt_py view"
    )
    parser.add_argument(
        "--max-ticks", type=_positive, metavar="N", help="for each search; default: 200000"
    )
    parser.add_argument(
        "--max-seconds", type=_positive, metavar="S", help="of CPU time for each rule; default: 30"
    )


def run(options: argparse.Namespace) -> int:
    """Print a verdict for each rule, and then what else was found."""
    from bt_py.testing.proofs import ProofSetup
    from bt_py.verify.findings import Findings
    from bt_py.verify.prover import Limits

    if not options.params and not options.file:
        raise TreeError("name a tree to verify, or give --params")
    setup = ProofSetup(
        options.file or None,
        options.params or None,
        plugins=options.plugin,
        main_tree=options.main_tree,
        node=options.node,
        nav2=options.nav2,
        allow_unknown=options.allow_unknown,
        models=options.models,
    )
    settings, guesses = setup.settings, setup.unknown.guesses()
    for guess in guesses if options.format == "text" else ():
        print(guess)
    for name in set(options.rule) - settings.rules.keys():
        raise TreeError(f"there is no rule '{name}'{did_you_mean(name, settings.rules)}")
    rules = [
        rule for name, rule in settings.rules.items() if name in options.rule or not options.rule
    ]
    usual = Limits()
    limits = Limits(int(options.max_ticks or usual.ticks), options.max_seconds or usual.seconds)
    provers = setup.provers(rules)
    gc.freeze()  # or each search would make the collector look through the whole tree
    _note_assumed_constants(provers)
    verdicts = _decide(options, rules, provers, limits)
    findings = [Findings(prover, limits) for prover in provers if not options.rule]
    gc.unfreeze()
    if options.format == "json":
        _print_json(verdicts, findings, guesses)
    else:
        _print_findings(findings)
    if options.save_test:
        _save_test(options, [verdict for verdict, _ in verdicts])
    found = {verdict.status.value for verdict, _ in verdicts}
    return next((code for status, code in _EXIT_CODES.items() if status in found), 0)


def _decide(
    options: argparse.Namespace,
    rules: Sequence[Rule],
    provers: Sequence[Prover],
    limits: Limits,
) -> list[tuple[Verdict, str]]:
    """Print the verdicts in the order of the rules. While one takes long, say what is left."""
    from bt_py.executor.rules.proofs import judge_all

    found: dict[str, tuple[Verdict, str]] = {}
    waiting, began = deque(rules), time.monotonic()
    next_report = began + _SECONDS_OF_SILENCE

    def report() -> None:
        nonlocal next_report
        if (now := time.monotonic()) > next_report:
            next_report, names = (
                now + _SECONDS_OF_SILENCE,
                [it.name for it in waiting if it.name not in found],
            )
            listed = ", ".join(names[:5]) + " and more" * (len(names) > 5)
            done = f"{len(found)} of {len(rules)} rules done after {now - began:.0f} s"
            print(f"{done}; working on {listed}", file=sys.stderr, flush=True)

    for verdict, number in judge_all(provers, rules, limits._replace(on_turn=report)):
        found[verdict.rule.name] = verdict, provers[number].name
        if options.record and verdict.story:
            from bt_py.verify.stories.saving import record

            folder = Path(options.record)
            record(provers[number].story_finder, verdict.story, folder, provers[number].name)
        while waiting and waiting[0].name in found:
            next_verdict, tree = found[waiting.popleft().name]
            if options.format == "text":
                print(next_verdict.describe(tree if len(provers) > 1 else ""), flush=True)
    return [found[rule.name] for rule in rules]


def _note_assumed_constants(provers: Sequence[Prover]) -> None:
    """Say which first values a verdict rests on, although a mission's goal may replace them."""
    from bt_py.verify.model.setting import Inputs

    for prover in provers:
        world = prover.world
        if world.outline.setting.other_inputs is not Inputs.UNSET:
            continue
        entries = map(world.outline.board.entry, world.outline.setting.values)
        constants = (it for it in entries if it in world.analysis.tested and world.is_constant(it))
        if keys := ", ".join(sorted(entry.key for entry in constants)):
            print(
                f"note: the action type for {prover.name} is not installed, so the verdicts assume"
                f" that its goal does not set {keys}; if it does, source the workspace",
                file=sys.stderr,
            )


def _print_findings(findings: Sequence[Findings]) -> None:
    for text in dict.fromkeys(str(each) for one in findings for each in one.found):
        print(text)
    sys.stdout.flush()
    if unsure := sorted({place.path for one in findings for place in one.unsure}):
        others = f" and {len(unsure) - 1} more" * (len(unsure) > 1)
        print(f"the search for warnings did not finish for {unsure[0]}{others}", file=sys.stderr)


def _print_json(
    verdicts: Sequence[tuple[Verdict, str]], findings: Sequence[Findings], guesses: list[str]
) -> None:
    import json

    rules: list[dict[str, Any]] = [
        {
            "name": verdict.rule.name,
            "text": verdict.rule.text,
            "verdict": verdict.status.value,
            "tree": tree if verdict.details else None,
            "ticks": verdict.story and len(verdict.story.run),
            "story": verdict.story and verdict.story.lines,
            "cause": verdict.cause or None,
        }
        for verdict, tree in verdicts
    ]
    warnings = [
        {
            "kind": "error" if story else "never_runs",
            "node": place.path,
            "file": place.spec.file,
            "line": place.spec.line,
            "story": story or None,
        }
        for one in findings
        for place, story in one.found
    ]
    unsure = sorted({place.path for one in findings for place in one.unsure})
    whole = {"rules": rules, "warnings": warnings, "not_settled": unsure}
    print(json.dumps(whole | ({"guesses": guesses} if guesses else {}), indent=2))


def _save_test(options: argparse.Namespace, verdicts: Sequence[Verdict]) -> None:
    from bt_py.verify.stories.saving import test_file

    stories = [verdict.story for verdict in verdicts if verdict.story]
    if not stories:
        return
    target = Path(options.save_test).expanduser().absolute()

    def located(name: str | None) -> str:
        """Spell a file so that the test finds it from anywhere. Other names stay as they are."""
        is_file = name and os.path.exists(os.path.expanduser(name))
        if name is None or not is_file:
            return repr(name)
        return f"HERE / {os.path.relpath(os.path.expanduser(name), target.parent)!r}"

    arguments = {"tree": located(options.file), "params": located(options.params)}
    for name, files in (("plugins", options.plugin), ("models", options.models)):
        if files:
            arguments[name] = f"[{', '.join(map(located, files))}]"
    for name in ("main_tree", "node", "nav2", "allow_unknown"):
        if getattr(options, name):
            arguments[name] = repr(getattr(options, name))
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(test_file(stories, arguments), encoding="utf-8")
