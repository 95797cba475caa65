<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <Parallel>
      <RosAction action_name="job" type="pkg/action/Job" goal.order="1" result.value="{value}" on_resume="fail"/>
      <RosService service_name="ask" type="pkg/srv/Ask" response.answer="{answer}" on_resume="fail"/>
    </Parallel>
  </BehaviorTree>
</root>
