<root BTCPP_format="4" main_tree_to_execute="Inspect">
  <!-- A drone photographs the towers of a power line. -->
  <BehaviorTree ID="Inspect">
    <Sequence>
      <SubTree ID="Preflight"/>
      <SubTree ID="TakeOff"/>
      <ReactiveSequence name="guards">
        <WaitUntil name="flyable" code="link &amp;&amp; gps.satellites >= 8 &amp;&amp; wind &lt; 10 &amp;&amp; !traffic"/>
        <ReactiveFallback name="power">
          <ScriptCondition name="battery ok" code="battery > 0.3"/>
          <Sequence name="swap">
            <SubTree ID="Land" name="land to swap"/>
            <RosAction name="swap battery" action_name="swap" type="drone/action/Swap"/>
            <WaitUntil name="full" code="battery > 0.9"/>
            <SubTree ID="TakeOff" name="up again"/>
          </Sequence>
        </ReactiveFallback>
        <Resumable name="survey">
          <Loop queue="{route}" value="{tower}">
            <SubTree ID="Tower" tower="{tower}"/>
          </Loop>
        </Resumable>
      </ReactiveSequence>
      <SubTree ID="Land" name="land at home"/>
      <RosService name="upload" service_name="upload" type="std_srvs/srv/Trigger"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Preflight">
    <Sequence>
      <WaitForMessage key="gps"/>
      <SetLifecycleState name="camera on" node="/camera" state="active"/>
      <SetParameter name="exposure" node="/camera" parameter="exposure" value="0.002"/>
      <RetryUntilSuccessful num_attempts="3">
        <RosService name="self test" service_name="self_test" type="std_srvs/srv/Trigger"/>
      </RetryUntilSuccessful>
      <RosPublish name="announce" topic_name="say" type="std_msgs/msg/String" msg.data="Stand clear"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="TakeOff">
    <Sequence>
      <RosService name="arm" service_name="arm" type="std_srvs/srv/SetBool" request.data="true"/>
      <Script code="@airborne := true"/>
      <Timeout msec="30000">
        <RosAction name="climb" action_name="take_off" type="drone/action/TakeOff"/>
      </Timeout>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Land">
    <Sequence>
      <RosAction name="fold to land" action_name="gimbal" type="drone/action/Gimbal" _skipIf="@folded" _onSuccess="@folded := true"/>
      <RosAction name="fly home" action_name="fly_home" type="drone/action/Fly" _onSuccess="@over := 'home'"/>
      <RetryUntilSuccessful num_attempts="3">
        <RosAction name="touch down" action_name="land" type="drone/action/Land" _onSuccess="@airborne := false"/>
      </RetryUntilSuccessful>
      <RosService name="disarm" service_name="arm" type="std_srvs/srv/SetBool" request.data="false"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Tower">
    <Resumable>
      <Sequence>
        <SubTree ID="Approach" tower="{tower}"/>
        <SubTree ID="Side" name="north" angle="0"/>
        <SubTree ID="Side" name="east" angle="90"/>
        <SubTree ID="Side" name="south" angle="180"/>
        <RosPublish name="report" topic_name="/towers/{tower}/done" type="std_msgs/msg/Empty"/>
      </Sequence>
      <WayBack after="swap"><SubTree ID="Approach" name="back to the tower" tower="{tower}"/></WayBack>
    </Resumable>
  </BehaviorTree>

  <BehaviorTree ID="Approach">
    <RetryUntilSuccessful num_attempts="2">
      <RosAction name="fly" action_name="fly_to" type="drone/action/Fly" goal.x="{towers[tower].x}" goal.y="{towers[tower].y}"
                 _onSuccess="@over := 'tower'"/>
    </RetryUntilSuccessful>
  </BehaviorTree>

  <BehaviorTree ID="Side">
    <Sequence>
      <RosAction name="orbit" action_name="orbit" type="drone/action/Orbit" goal.angle="{angle}"/>
      <RecoveryNode number_of_retries="2">
        <Sequence>
          <Script code="@folded := false"/>
          <RosAction name="aim" action_name="gimbal" type="drone/action/Gimbal" goal.pitch="-0.5"/>
          <RosService name="photo" service_name="photo" type="drone/srv/Photo" response.sharpness="{sharpness}"/>
          <ScriptCondition name="sharp" code="sharpness > 0.6"/>
        </Sequence>
        <Sleep name="settle" msec="1000"/>
      </RecoveryNode>
    </Sequence>
  </BehaviorTree>
</root>
