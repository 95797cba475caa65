<?xml version="1.0"?>
<!-- Deliver `order` items. When the battery runs low, stop, charge, drive back, and go on with
     the same step. If the battery topic falls silent, stop and do nothing. -->
<root BTCPP_format="4">
  <BehaviorTree ID="Deliver">
    <ReactiveSequence>
      <IsDataFresh key="battery"/>
      <Fallback>
        <ScriptCondition name="battery ok" code="battery > 0.2"/>
        <Sequence>
          <Log name="battery low" message="the battery is low, so the robot charges"/>
          <RosAction name="charge" action_name="charge" type="test_msgs/action/Fibonacci"/>
          <WaitUntil name="charged" code="battery > 0.2"/>
        </Sequence>
      </Fallback>
      <Resumable>
        <Repeat num_cycles="{order}" index="{item}">
          <Sequence>
            <RosAction name="pick" action_name="pick" type="test_msgs/action/Fibonacci"
                       goal.order="{item}"/>
            <RosAction name="place" action_name="place" type="test_msgs/action/Fibonacci"
                       goal.order="{item}" result.sequence="{sequence}"/>
          </Sequence>
        </Repeat>
        <WayBack after="charge">
          <RosAction name="drive back" action_name="drive_back" type="test_msgs/action/Fibonacci"/>
        </WayBack>
      </Resumable>
    </ReactiveSequence>
  </BehaviorTree>
</root>
