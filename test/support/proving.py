"""Proving small trees that a test spells out."""

from bt_py import Factory, nav2, ros
from bt_py.executor.rules.proofs import Subject, make_provers
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.verify.model.setting import Bare
from bt_py.verify.prover import Limits
from bt_py.verify.rules import check_names

BOOL = {"type": "std_msgs/msg/Bool", "field": "data", "max_age": 1.0}
NUMBER = {"type": "std_msgs/msg/Float64", "field": "data", "max_age": 1.0}
FEEDS = {"estop": BOOL, "battery": NUMBER}


def goal(name, attributes=""):
    return f'<RosAction name="{name}" action_name="/{name}" type="a/action/B" {attributes}/>'


def check(code, attributes=""):
    return f'<ScriptCondition code="{code}" {attributes}/>'


def document(body, subtrees=""):
    return (
        '<root BTCPP_format="4" main_tree_to_execute="Main">'
        f'<BehaviorTree ID="Main">{body}</BehaviorTree>{subtrees}</root>'
    )


def flatten(group, prefix=""):
    for key, value in group.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def prover_for(body, rules=(), *, feeds=FEEDS, classes=(), subtrees="", inputs=(), **parameters):
    """Return a prover, and the rules. They are called 0, 1 and so on."""
    settings = ExecutorSettings()
    topics = {key: {"topic": key, **options} for key, options in feeds.items()}
    settings.load(dict(flatten({"topics": topics, "rules": dict(enumerate(rules)), **parameters})))
    factory = Factory()
    ros.register(factory)
    nav2.register(factory)
    for cls in classes:
        factory.register(cls)
    text = body if "<root" in body else document(body, subtrees)
    root = factory.from_text(text, substitute=lambda *_: Bare).root.spec
    (prover,) = make_provers([Subject("", root, inputs)], settings, factory, may_run_actions=True)
    check_names(settings.rules.values(), [prover.names])
    return prover, list(settings.rules.values())


def prove(body, rule, limits=None, **options):
    prover, rules = prover_for(body, [rule], **options)
    return prover.judge(rules[0], limits or Limits())
