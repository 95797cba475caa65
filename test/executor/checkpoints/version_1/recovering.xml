<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <Fallback>
      <TryCatch>
        <RosAction action_name="job" type="pkg/action/Job" goal.order="1"/>
        <RecoveryNode number_of_retries="2">
          <ForceFailure><RosAction action_name="job" type="pkg/action/Job" goal.order="2"/></ForceFailure>
          <RoundRobin>
            <RosAction action_name="job" type="pkg/action/Job" goal.order="3"/>
            <RosAction action_name="job" type="pkg/action/Job" goal.order="4"/>
          </RoundRobin>
        </RecoveryNode>
        <RosAction action_name="job" type="pkg/action/Job" goal.order="5"/>
      </TryCatch>
      <RosAction action_name="job" type="pkg/action/Job" goal.order="6"/>
    </Fallback>
  </BehaviorTree>
</root>
