<?xml version="1.0"?>
<!-- Fetch a part from the rack, load it into machine number `order`, and start that machine.
     The actions borrow Fibonacci, the one type that every ROS 2 has: `order` is a place's tag,
     an arm's program, or 1 to close the gripper. -->
<root BTCPP_format="4">
  <BehaviorTree ID="Tend">
    <ReactiveSequence>
      <WaitUntil name="safe" code="!person &amp;&amp; battery >= 0"/>
      <Fallback>
        <ScriptCondition name="battery ok" code="battery > 0.2 || in_machine"/>
        <Sequence name="charge">
          <SubTree ID="GoTo" name="to charger" station="charger"/>
          <WaitUntil name="charged" code="battery > 0.8"/>
        </Sequence>
      </Fallback>
      <Resumable>
        <Sequence name="job">
          <Script code="machine := 'cnc' .. order"/>
          <ScriptCondition name="known machine" code="machine in stations"/>
          <SubTree ID="Finish" name="the last job"/>
          <Sequence name="fetch" _skipIf="part == 'held'">
            <Script code="site := 'rack'"/>
            <SubTree ID="GoTo" name="to rack" station="{site}"/>
            <SubTree ID="Pick"/>
          </Sequence>
          <Script code="site := machine"/>
          <SubTree ID="GoTo" name="to machine" station="{site}"/>
          <SubTree ID="Load"/>
        </Sequence>
        <WayBack after="charge">
          <Sequence _skipIf="site == ''">
            <SubTree ID="GoTo" name="back" station="{site}"/>
            <SubTree ID="Arm" to="rack" _skipIf="part != 'closing' || at != 'rack'"/>
            <Script name="the arm may go on" code="stowed := false"/>
          </Sequence>
        </WayBack>
      </Resumable>
    </ReactiveSequence>
  </BehaviorTree>

  <!-- Runs after a job that was cancelled or has failed. -->
  <BehaviorTree ID="CleanUp">
    <ReactiveSequence>
      <WaitUntil name="safe" code="!person"/>
      <Resumable><SubTree ID="Finish"/></Resumable>
    </ReactiveSequence>
  </BehaviorTree>

  <!-- Ends what has begun. `part` is written before each step too, so it is right after any halt. -->
  <BehaviorTree ID="Finish">
    <Sequence>
      <Fallback _skipIf="@part != 'closing'"><SubTree ID="Grasp"/><AlwaysSuccess/></Fallback>
      <RosAction name="release" action_name="gripper" type="test_msgs/action/Fibonacci" goal.order="0"
                 _skipIf="@part != 'releasing'" _onSuccess="@part := 'in chuck'"/>
      <SubTree ID="Arm" name="stow" to="stow" _successIf="@stowed"/>
      <RosService name="start cycle" service_name="machines/{@at}/start" type="std_srvs/srv/Trigger"
                  success_if="success || message == 'no new part'"
                  _skipIf="@part != 'in chuck'" _onSuccess="@part := 'none'"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="GoTo">
    <ReactiveFallback>
      <ScriptCondition name="there" code="@at == station"/>
      <Sequence>
        <SubTree ID="Arm" name="stow" to="stow" _skipIf="@stowed"/>
        <Script code="@at := 'unknown'"/>
        <RetryUntilSuccessful name="again after a restart" num_attempts="3">
          <KeepPublishing name="back away" topic_name="cmd_vel" type="geometry_msgs/msg/Twist"
                          msg.linear.x="-0.1" duration="0.3"/>
        </RetryUntilSuccessful>
        <RosAction name="drive" action_name="drive" type="test_msgs/action/Fibonacci"
                   goal.order="{stations[station].tag}" _onSuccess="@at := station"/>
      </Sequence>
    </ReactiveFallback>
  </BehaviorTree>

  <BehaviorTree ID="Pick">
    <Sequence>
      <SetLifecycleState node="camera" state="active"/>
      <SetParameter node="camera" parameter="min_score" value="0.7"/>
      <SubTree ID="Arm" name="reach for a part" to="rack"/>
      <Fallback>
        <RetryUntilSuccessful num_attempts="3"><SubTree ID="Grasp"/></RetryUntilSuccessful>
        <Sequence name="ask">
          <RosPublish topic_name="operator/question" type="std_msgs/msg/String"
                      msg.data="No part found for {@machine}. Is the rack filled again?"/>
          <WaitForMessage key="answer" only_new="true"/>
          <ScriptCondition name="filled" code="answer"/>
          <SubTree ID="Grasp"/>
        </Sequence>
      </Fallback>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Grasp">
    <Sequence>
      <Script code="@part := 'closing'"/>
      <RosAction name="grasp" action_name="gripper" type="test_msgs/action/Fibonacci" goal.order="1"
                 success_if="len(sequence) > 0" _onSuccess="@part := 'held'" _onFailure="@part := 'none'"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Load">
    <ReactiveSequence>
      <WaitUntil name="door open" code="door || @part == 'in chuck'"/>
      <Resumable>
        <Sequence>
          <Script code="@in_machine := true"/>
          <SubTree ID="Arm" name="reach in" to="chuck" _onSuccess="@part := 'releasing'"/>
          <SubTree ID="Finish"/>
        </Sequence>
      </Resumable>
    </ReactiveSequence>
  </BehaviorTree>

  <BehaviorTree ID="Arm">
    <Sequence>
      <Script code="@stowed := false"/>
      <RosAction name="arm" action_name="arm" type="test_msgs/action/Fibonacci"
                 goal.order="{@programs[to]}" _onSuccess="@stowed := to == 'stow'"/>
    </Sequence>
  </BehaviorTree>
</root>
