"""A guarded drive, and a way to run the test that a rehearsal has saved."""

import pytest

DRIVE = """<ReactiveSequence>
  <ScriptCondition name="no estop" code="!estop"/>
  <RosAction name="drive" action_name="/drive" type="my_msgs/action/Drive"/>
</ReactiveSequence>"""
PARAMS = """
bt_executor:
  ros__parameters:
    topics:
      estop: {topic: /estop, type: std_msgs/msg/Bool, field: data, max_age: 1.0}
    rules:
      stop_on_estop: {node: drive, only_while: "!estop"}
"""


def run_test(code):
    names = {}
    exec(code, names)
    (test,) = [each for name, each in names.items() if name.startswith("test_")]
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir("/")
        test(*[monkeypatch] * test.__code__.co_argcount)
