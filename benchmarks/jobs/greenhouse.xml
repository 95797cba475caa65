<!-- A sprayer whose job is interrupted to refill, and whose refill is interrupted to charge. -->
<root BTCPP_format="4" main_tree_to_execute="Spray">
  <BehaviorTree ID="Spray">
    <ReactiveSequence name="top">
      <WaitUntil name="estop_ok" code="!estop"/>
      <Resumable name="all">
        <ReactiveSequence>
          <Fallback>
            <ScriptCondition code="battery > 0.2"/>
            <Sequence name="charge">
              <RosPublish topic_name="status" type="std_msgs/msg/String" msg.data="charging"/>
              <SubTree ID="Go" to="dock" _autoremap="true"/>
              <RecoveryNode number_of_retries="2">
                <RosAction name="plug_in" action_name="plug_in" type="farm/action/Do"/>
                <RosAction name="wiggle" action_name="wiggle" type="farm/action/Do"/>
              </RecoveryNode>
              <WaitUntil code="battery > 0.9"/>
              <RosAction name="unplug" action_name="unplug" type="farm/action/Do"/>
            </Sequence>
          </Fallback>
          <Resumable name="mid">
            <ReactiveSequence>
              <Fallback>
                <ScriptCondition code="tank > 0.1"/>
                <Sequence name="refill">
                  <SubTree ID="Go" to="tap" _autoremap="true"/>
                  <Script code="hose := true"/>
                  <RosAction name="couple" action_name="couple" type="farm/action/Do"/>
                  <Timeout msec="90000">
                    <RosAction name="fill" action_name="fill" type="farm/action/Do"/>
                  </Timeout>
                  <RosAction name="uncouple" action_name="uncouple" type="farm/action/Do" _onSuccess="hose := false"/>
                  <Script code="refills += 1"/>
                </Sequence>
              </Fallback>
              <Resumable name="job">
                <Sequence>
                  <Script code="done := 0; skipped := 0; row := 'none'"/>
                  <RosService name="self_test" service_name="self_test" type="std_srvs/srv/Trigger"/>
                  <RosPublish topic_name="status" type="std_msgs/msg/String" msg.data="start"/>
                  <Repeat num_cycles="{rows}">
                    <Sequence _skipIf="done >= rows">
                      <RosService name="next_row" service_name="next_row" type="std_srvs/srv/Trigger" response.message="{row}"/>
                      <SubTree ID="Go" to="{row}" _autoremap="true"/>
                      <Script code="tries := 0"/>
                      <Fallback>
                        <RetryUntilSuccessful num_attempts="5">
                          <Sequence>
                            <ScriptCondition name="tries_left" code="tries &lt; 3"/>
                            <Script code="tries += 1"/>
                            <RosAction name="scan" action_name="scan" type="farm/action/Do" result.dose="{dose}"/>
                            <ScriptCondition code="dose > 0 &amp;&amp; dose &lt;= 5"/>
                            <SubTree ID="Row" _autoremap="true"/>
                            <Script code="done += 1"/>
                          </Sequence>
                        </RetryUntilSuccessful>
                        <Sequence>
                          <Script code="skipped += 1"/>
                          <RosPublish topic_name="status" type="std_msgs/msg/String" msg.data="skipped {row}"/>
                        </Sequence>
                      </Fallback>
                      <RosService name="log_row" service_name="log_row" type="std_srvs/srv/Trigger"/>
                    </Sequence>
                  </Repeat>
                  <SubTree ID="Go" to="wash" _autoremap="true"/>
                  <RosAction name="rinse" action_name="rinse" type="farm/action/Do"/>
                  <RosService name="report" service_name="report" type="std_srvs/srv/Trigger"/>
                </Sequence>
                <WayBack after="charge;refill">
                  <Sequence>
                    <SubTree ID="Go" to="{row}" _autoremap="true"/>
                    <RosAction name="relocalise" action_name="relocalise" type="farm/action/Do"/>
                  </Sequence>
                </WayBack>
              </Resumable>
            </ReactiveSequence>
          </Resumable>
        </ReactiveSequence>
      </Resumable>
    </ReactiveSequence>
  </BehaviorTree>
  <BehaviorTree ID="Safe">
    <Sequence>
      <Fallback>
        <ScriptCondition code="!valve"/>
        <RosService name="close_valve" service_name="close_valve" type="std_srvs/srv/Trigger" _onSuccess="valve := false"/>
      </Fallback>
      <Fallback>
        <ScriptCondition code="boom == 'in'"/>
        <Sequence>
          <Script code="boom := 'moving'"/>
          <RosAction name="fold" action_name="fold" type="farm/action/Do" _onSuccess="boom := 'in'"/>
        </Sequence>
      </Fallback>
      <Fallback>
        <ScriptCondition code="!hose"/>
        <RosAction name="drop_hose" action_name="drop_hose" type="farm/action/Do" _onSuccess="hose := false"/>
      </Fallback>
    </Sequence>
  </BehaviorTree>
  <BehaviorTree ID="Go">
    <Sequence>
      <SubTree ID="Safe" _autoremap="true"/>
      <Script code="at := 'unknown'"/>
      <RecoveryNode number_of_retries="2">
        <ReactiveSequence>
          <WaitUntil name="clear" code="!person"/>
          <RosAction name="drive" action_name="drive" type="farm/action/Do" goal.to="{to}" _onSuccess="at := to"/>
        </ReactiveSequence>
        <RosService name="clear_map" service_name="clear_map" type="std_srvs/srv/Trigger"/>
      </RecoveryNode>
    </Sequence>
  </BehaviorTree>
  <BehaviorTree ID="Row">
    <Sequence>
      <ReactiveSequence>
        <WaitUntil name="calm" code="!person &amp;&amp; wind &lt; 4"/>
        <Fallback>
          <ScriptCondition code="boom == 'out'"/>
          <Sequence>
            <Script code="boom := 'moving'"/>
            <RosAction name="unfold" action_name="unfold" type="farm/action/Do" _onSuccess="boom := 'out'"/>
          </Sequence>
        </Fallback>
        <Sequence>
          <Script code="valve := true"/>
          <RosService name="open_valve" service_name="open_valve" type="std_srvs/srv/Trigger"/>
          <Parallel success_count="1">
            <RosAction name="spray" action_name="spray" type="farm/action/Do" goal.dose="{dose}"/>
            <RosAction name="film" action_name="film" type="farm/action/Do"/>
          </Parallel>
        </Sequence>
      </ReactiveSequence>
      <RosService name="shut" service_name="shut" type="std_srvs/srv/Trigger" _onSuccess="valve := false"/>
    </Sequence>
  </BehaviorTree>
  <BehaviorTree ID="Tidy">
    <ReactiveSequence>
      <Script code="tries := 0"/>
      <WaitUntil name="tidy_ok" code="!estop"/>
      <Resumable>
        <Sequence>
          <SubTree ID="Go" to="wash" _autoremap="true"/>
          <RosAction name="flush" action_name="flush" type="farm/action/Do"/>
        </Sequence>
      </Resumable>
    </ReactiveSequence>
  </BehaviorTree>
</root>
