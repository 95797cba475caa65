<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <Sequence>
      <Dose total="{total}"/>
      <RosAction action_name="job" type="pkg/action/Job" goal.order="3"/>
    </Sequence>
  </BehaviorTree>
</root>
