<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <Sequence>
      <Script code="picked := 0"/>
      <Resumable>
        <Timeout msec="600000">
          <LoopInt queue="10;20;30" value="{item}">
            <SubTree ID="Deliver" item="{item}"/>
          </LoopInt>
        </Timeout>
      </Resumable>
    </Sequence>
  </BehaviorTree>
  <BehaviorTree ID="Deliver">
    <Sequence>
      <RosAction name="pick" action_name="job" type="pkg/action/Job" goal.order="{item}"
                 _onSuccess="@picked += 1; place := item + 1"/>
      <RosAction name="drop" action_name="job" type="pkg/action/Job" goal.order="{place}"/>
    </Sequence>
  </BehaviorTree>
</root>
