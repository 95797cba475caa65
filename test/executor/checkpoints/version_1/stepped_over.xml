<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <Inverter>
      <Fallback>
        <ScriptCondition code="battery > 0.2"/>
        <RosAction action_name="job" type="pkg/action/Job" goal.order="1"/>
        <RosAction action_name="job" type="pkg/action/Job" goal.order="2"/>
      </Fallback>
    </Inverter>
  </BehaviorTree>
</root>
