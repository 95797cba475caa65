<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <Sequence>
      <RosAction action_name="job" type="pkg/action/Job" goal.order="1" result.value="{value}" on_resume="fail"/>
      <RosAction action_name="job" type="pkg/action/Job" goal.order="2"/>
    </Sequence>
  </BehaviorTree>
</root>
