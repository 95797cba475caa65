<?xml version="1.0"?>
<!-- Sweep the floor. When the battery runs low, stop, charge, and sweep what is left.
     If the battery topic falls silent, stop and do nothing. -->
<root BTCPP_format="4">
  <BehaviorTree ID="Mission">
    <RetryUntilSuccessful num_attempts="5">
      <IfThenElse>
        <ScriptCondition name="charged" code="battery > 0.3"/>
        <ReactiveSequence name="work">
          <ScriptCondition name="battery ok" code="battery > 0.2"/>
          <RosAction name="sweep" action_name="sweep" type="test_msgs/action/Fibonacci"
                     goal.order="{rooms_left}" feedback.sequence.0="{rooms_left}"/>
        </ReactiveSequence>
        <ForceFailure name="then try again">
          <RosAction name="charge" action_name="charge" type="test_msgs/action/Fibonacci"/>
        </ForceFailure>
      </IfThenElse>
    </RetryUntilSuccessful>
  </BehaviorTree>
</root>
