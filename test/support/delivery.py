"""A mission of numbered steps that stops to charge, and the check of what its server has seen."""

import json

from support.scripted import document

_ACTION = 'type="test_msgs/action/Fibonacci" accept_timeout="90"'
PARAMETERS = {
    "topics.battery.topic": "battery",
    "topics.battery.type": "std_msgs/msg/Float64",
    "topics.battery.field": "data",
    "topics.battery.max_age": 1000.0,
    "topics.battery.if_stale": 0.0,
    "blackboard.done": 0,
    "cancel_timeout": 90.0,
}


def mission(steps):
    """Return the tree. Step n is a goal with the order n, and `done` counts the finished steps."""
    step = f'<RosAction action_name="job" {_ACTION} goal.order="{{%s}}" _onSuccess="@done += 1"/>'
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
        self._latest = self._lowest = 0

    def saved_steps(self):
        return json.loads(self.checkpoint.read_text())["content"]["blackboards"][0]["done"]

    def goal_came(self, step):
        assert self._lowest <= step <= self.succeeded
        assert self.saved_steps() >= step, "the goal has gone out before its checkpoint"
        self._latest = step

    def goal_succeeded(self, step):
        self.succeeded, self._lowest = max(self.succeeded, step + 1), step + 1

    def executor_killed(self):
        """Only the step that was under way may come again, if the checkpoint lacks its end."""
        self._lowest = self.saved_steps()
        assert self._latest <= self._lowest <= self.succeeded
