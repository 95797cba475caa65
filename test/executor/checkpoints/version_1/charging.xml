<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <ReactiveSequence>
      <Fallback>
        <ScriptCondition code="battery > 0.2"/>
        <Sequence>
          <RosAction action_name="job" type="pkg/action/Job" goal.order="99"/>
          <WaitUntil code="battery > 0.8"/>
        </Sequence>
      </Fallback>
      <Resumable>
        <Timeout msec="60000">
          <LoopInt queue="{stops}" value="{stop}" index="{i}">
            <RosAction action_name="job" type="pkg/action/Job" goal.order="{stop}" _onSuccess="done += 1"/>
          </LoopInt>
        </Timeout>
      </Resumable>
    </ReactiveSequence>
  </BehaviorTree>
</root>
