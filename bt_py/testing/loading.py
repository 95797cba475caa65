"""Loading a tree as the executor would, but with ROS in memory."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from types import ModuleType
from typing import Any

from bt_py.core.clock import PausableClock
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.model import NodeDef
from bt_py.core.selection import names_of
from bt_py.core.tree import Tree
from bt_py.executor.rules.proofs import judge_all, make_provers, subject_for
from bt_py.loader import Factory
from bt_py.loader.pipeline import FilePath, TreeSource
from bt_py.loader.problems import Problem
from bt_py.ros.config.feeds import is_transform
from bt_py.ros.config.params_file import read_params_file
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.testing.errors import UsageError, refuse
from bt_py.testing.executor import PlayedExecutor
from bt_py.testing.factory import Plugin, make_factory
from bt_py.testing.harness import Harness
from bt_py.testing.proofs import ProofSetup, read_subjects
from bt_py.testing.robot import PlayedResources, PlayedRobot
from bt_py.testing.stand_ins import class_to_build
from bt_py.testing.trees import Trees, Wanted
from bt_py.verify.prover import Limits, Verdict
from bt_py.verify.rules import check_names
from bt_py.verify.watcher import watch

__tracebackhide__ = True


def load(
    tree: TreeSource | None = None,
    *,
    params: FilePath | None = None,
    plugins: Plugin | Iterable[Plugin] = (),
    feeds: Mapping[str, float | Mapping[str, Any]] | None = None,
    blackboard: Mapping[str, Any] | None = None,
    data: Mapping[str, FilePath] | None = None,
    keep: str | Iterable[str] = (),
    stand_ins: str | Iterable[str] | Callable[[NodeDef], bool] = (),
    allow_unknown: bool = False,
    models: FilePath | Iterable[FilePath] = (),
    main_tree: str | None = None,
    node: str | None = None,
    mission: str | None = None,
    goal: Mapping[str, Any] | None = None,
    rules: Mapping[str, Mapping[str, str]] | None = None,
    nav2: str | None = None,
) -> Harness:
    """Build a tree file, XML text or a Python tree. Raise TreeError if the executor would.

    `plugins`, `feeds` (a `max_age`, or the options of `topics.<key>`) and `blackboard` add to the
    parameter file `params`, and so do `keep` and `data`, which has a file for each key.
    `stand_ins` names further nodes whose own code must not run, or is a test for them. With
    `allow_unknown`, or palette files as `models`, each unknown node gets a stand-in too.
    `node` says whose parameters to read, if not bt_executor's. `nav2` names Nav2's release, in
    place of pytest's `--nav2` or `ROS_DISTRO`.

    Without `tree`, the parameters name it. `mission` sends `goal` to one of their missions.
    `rules` add to those in `params`. A tick that breaks a rule raises TreeError.
    """
    settings = ExecutorSettings() if params is None else read_params_file(params, node)
    settings.load(_parameters(settings, feeds or {}, blackboard or {}))
    settings.load({f"data.{key}": os.fspath(path) for key, path in (data or {}).items()})
    settings.load({"keep": [*settings.keep, *_several(keep)]})
    for name, options in (rules or {}).items():
        settings.load({f"rules.{name}.{option}": value for option, value in options.items()})
    plugins = [*settings.plugins, *_several(plugins)]
    factory, unknown = make_factory(
        settings, tree, main_tree, plugins, nav2, allow_unknown, _several(models)
    )
    wanted, seen = set(() if callable(stand_ins) else _several(stand_ins)), set[str]()
    robot = PlayedRobot(settings, off_limits=wanted)
    made: dict[tuple[str, bool], type[Node]] = {}

    def substitute(spec: NodeDef, cls: type[Node]) -> type[Node]:
        seen.update(names := names_of(spec))
        if callable(stand_ins) and stand_ins(spec):
            wanted.add(spec.id)
        key = (spec.id, bool(names & wanted))
        if key not in made:
            made[key] = class_to_build(cls, is_named=key[1])
        return made[key]

    source = settings.tree_sources()[0] if tree is None else tree
    warnings: list[str] = []

    def warn(problem: Problem) -> None:
        if str(problem) not in warnings:
            warnings.append(str(problem))

    def build(which: Wanted, resources: PlayedResources) -> Tree:
        board = resources.make_blackboard()
        board.inputs = None if which.inputs is None else (*which.inputs, *unknown.outside_keys)
        built = factory.from_file(
            source,
            folders=settings.tree_folders,
            clock=PausableClock(robot.ros.clock),
            main_tree=which.name,
            blackboard=board,
            host=resources,
            substitute=substitute,
            strict=True,
            warn=warn,
        )
        if settings.rules:
            watch_rules(built, settings, factory, source)
        return built

    executor = PlayedExecutor(robot, settings, Trees(robot, build))
    if mission is not None:
        if main_tree and mission in settings.missions:
            settings.missions[mission] = settings.missions[mission]._replace(tree=main_tree)
        executor.send(mission, goal or {})
    elif goal is not None:
        raise UsageError("a goal needs a mission: use load(..., mission=NAME, goal={...})")
    else:
        executor.begin(Wanted(main_tree or settings.main_tree or None))
    for name in sorted(wanted - seen):
        refuse("node", name, seen)
    return Harness(executor, robot, settings.tick_rate, warnings, unknown.guesses())


def verify(
    tree: TreeSource | None = None,
    *,
    params: FilePath,
    plugins: Plugin | Iterable[Plugin] = (),
    main_tree: str | None = None,
    node: str | None = None,
    only: str | None = None,
    nav2: str | None = None,
    allow_unknown: bool = False,
    models: FilePath | Iterable[FilePath] = (),
    run_actions: bool = True,
) -> dict[str, Verdict]:
    """Do as `bt_py verify` does, and return each rule's verdict, or `only` one's, by name.

    Without `run_actions`, a story that needs a Python action's own code leaves its rule undecided.
    """
    setup = ProofSetup(
        tree,
        params,
        plugins=_several(plugins),
        main_tree=main_tree,
        node=node,
        nav2=nav2,
        allow_unknown=allow_unknown,
        models=_several(models),
    )
    if only is not None and only not in setup.settings.rules:
        refuse("rule", only, setup.settings.rules)
    rules = [rule for name, rule in setup.settings.rules.items() if only in (None, name)]
    provers = setup.provers(rules, run_actions)
    found = {verdict.rule.name: verdict for verdict, _ in judge_all(provers, rules, Limits())}
    return {rule.name: found[rule.name] for rule in rules}


def _several(given: Any) -> Iterable[Any]:
    return [given] if isinstance(given, str | os.PathLike | ModuleType | type) else given


def _parameters(
    settings: ExecutorSettings, feeds: Mapping[str, Any], blackboard: Mapping[str, Any]
) -> dict[str, Any]:
    """Spell a test's feeds and values as parameters, so that they get the same checks."""
    parameters = {f"blackboard.{key}": value for key, value in blackboard.items()}
    for key, given in feeds.items():
        known = settings.topics.get(key)
        options = dict(given) if isinstance(given, Mapping) else {"max_age": given}
        if known is not None:
            options = known.options() | options
        elif not is_transform(options):
            options = {"topic": key, "type": "any/msg/Any"} | options
        parameters |= {f"topics.{key}.{name}": value for name, value in options.items()}
    return parameters


def watch_rules(
    tree: Tree, settings: ExecutorSettings, factory: Factory, source: TreeSource
) -> None:
    """Make a tick that breaks a rule raise. A rule may be about another of the robot's trees."""
    rules = list(settings.rules.values())
    subject = subject_for(tree.name, tree.root.spec, tree.blackboard.inputs)
    (prover,) = make_provers([subject], settings, factory)
    try:
        check_names(rules, [prover.names])
    except TreeError:
        has_own_trees = settings.tree_file or settings.tree_folders
        subjects = read_subjects(settings, factory, None if has_own_trees else source, None)
        others = make_provers(subjects, settings, factory)
        check_names(rules, [each.names for each in (prover, *others)])
    watch(tree, filter(None, map(prover.names.claim, rules)))
