"""A mission of numbered steps that stops to charge, and the check of what its server has seen."""

import json

from bt_py.executor.checkpoints.file import read_parts
from support.scripted import document

TYPE = "test_msgs/action/Fibonacci"
_ACTION = f'type="{TYPE}" accept_timeout="90"'
PARAMETERS = {
    "topics.battery.topic": "battery",
    "topics.battery.type": "std_msgs/msg/Float64",
    "topics.battery.field": "data",
    "topics.battery.max_age": 1000.0,
    "topics.battery.if_stale": 0.0,
    "blackboard.done": 0,
    "blackboard.order": 0,
    "cancel_timeout": 90.0,
}
SERVED = {**PARAMETERS, "missions.deliver.type": TYPE, "missions.deliver.tree": "Main"}


def mission(steps):
    """Return the tree. Step n is a goal with the order n, and `done` counts the finished steps.

    Each step adds the `order` of the mission's own goal to that, so send 1.
    """
    count = '_onSuccess="@done += @order"'
    step = f'<RosAction action_name="job" {_ACTION} goal.order="{{%s}}" {count}/>'
    main = f"""<ReactiveSequence>
      <Fallback>
        <ScriptCondition code="battery > 0.2"/>
        <Sequence>
          <RosAction action_name="dock" {_ACTION}/><WaitUntil code="battery > 0.8"/>
        </Sequence>
      </Fallback>
      <Resumable><SubTree ID="Deliver"/></Resumable>
    </ReactiveSequence>"""
    deliver = f"""<BehaviorTree ID="Deliver">
      <LoopInt queue="{";".join(map(str, range(0, steps, 2)))}" value="{{pick}}">
        <Sequence>{step % "pick"}<Script code="drop := pick + 1"/>{step % "drop"}</Sequence>
      </LoopInt>
    </BehaviorTree>"""
    return document(main, deliver)


class Ledger:
    """Fails as soon as a step is repeated that should not be, or one is left out."""

    def __init__(self, checkpoint):
        self.checkpoint = checkpoint
        self.succeeded = 0
        """How many different steps the server has finished."""
        self._latest = 0

    def saved_steps(self):
        return json.loads(read_parts(self.checkpoint.read_bytes())["run/key/1/done"])[0]

    def goal_came(self, step):
        assert step == self.succeeded
        assert self.saved_steps() >= step, "the goal has gone out before its checkpoint"
        self._latest = step

    def goal_succeeded(self, step):
        self.succeeded = step + 1

    def executor_killed(self):
        """A step that has succeeded never comes again, even if the checkpoint lacks its end."""
        assert self._latest <= self.saved_steps() <= self.succeeded
