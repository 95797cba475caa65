<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <Repeat num_cycles="3">
      <Sequence>
        <RunOnce><RosAction action_name="job" type="pkg/action/Job" goal.order="1" name="first"/></RunOnce>
        <Parallel>
          <RosAction action_name="job" type="pkg/action/Job" goal.order="2"/>
          <Delay delay_msec="1000">
            <SequenceWithMemory>
              <RosAction action_name="job" type="pkg/action/Job" goal.order="3"/>
              <IfThenElse>
                <AlwaysSuccess/>
                <ForceSuccess><RetryUntilSuccessful num_attempts="2">
                  <ForceFailure><RosAction action_name="job" type="pkg/action/Job" goal.order="4"/></ForceFailure>
                </RetryUntilSuccessful></ForceSuccess>
              </IfThenElse>
            </SequenceWithMemory>
          </Delay>
        </Parallel>
      </Sequence>
    </Repeat>
  </BehaviorTree>
</root>
