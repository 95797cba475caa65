<root BTCPP_format="4" main_tree_to_execute="Deliver">
  <!-- A hospital robot takes boxes from the pharmacy to a ward, by lift. -->
  <BehaviorTree ID="Deliver">
    <ReactiveSequence name="guards">
      <WaitUntil name="safe" code="!estop &amp;&amp; !fire_alarm &amp;&amp; min(scan) > 0.3"/>
      <Resumable>
        <Sequence name="job">
          <ScriptCondition name="fits" code="boxes >= 1 &amp;&amp; boxes &lt;= 12"/>
          <SubTree ID="Lock" name="lock first"/>
          <SubTree ID="Travel" name="to pharmacy" to="pharmacy"/>
          <SubTree ID="Unlock" name="unlock to load"/>
          <Repeat name="loading" num_cycles="{boxes}">
            <RosAction name="take box" action_name="load" type="care/action/Box" _onSuccess="@aboard += 1"/>
          </Repeat>
          <SubTree ID="Lock" name="lock after loading"/>
          <SubTree ID="Travel" name="to ward" to="{ward}"/>
          <SubTree ID="Unlock" name="unlock to hand over"/>
          <Repeat name="unloading" num_cycles="{boxes}">
            <RosAction name="give box" action_name="unload" type="care/action/Box"/>
          </Repeat>
          <SubTree ID="Lock" name="lock at last"/>
        </Sequence>
      </Resumable>
    </ReactiveSequence>
  </BehaviorTree>

  <BehaviorTree ID="Travel">
    <Sequence>
      <Script code="@at := ''"/>
      <SubTree ID="Drive" name="to lift" to="lift"/>
      <RetryUntilSuccessful num_attempts="3">
        <Sequence>
          <RosService name="call lift" service_name="lift/call" type="care/srv/Call"/>
          <Timeout msec="120000"><WaitUntil name="lift here" code="lift_open"/></Timeout>
        </Sequence>
      </RetryUntilSuccessful>
      <SubTree ID="Cross" name="enter"/>
      <RosAction name="ride" action_name="lift/ride" type="care/action/Ride" goal.to="{to}"/>
      <SubTree ID="Cross" name="leave"/>
      <SubTree ID="Drive" name="to door" to="{to}"/>
      <Script code="@at := to"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Cross">
    <ReactiveSequence>
      <WaitUntil name="door open" code="lift_open"/>
      <RosAction name="cross sill" action_name="creep" type="care/action/Creep"/>
    </ReactiveSequence>
  </BehaviorTree>

  <BehaviorTree ID="Drive">
    <RecoveryNode number_of_retries="4">
      <RosAction name="drive" action_name="go_to" type="care/action/GoTo" goal.place="{to}"/>
      <RoundRobin>
        <RosPublish name="excuse me" topic_name="say" type="std_msgs/msg/String" msg.data="Excuse me"/>
        <Sleep name="wait" msec="5000"/>
        <RosAction name="back up" action_name="creep" type="care/action/Creep" goal.distance="-0.2"/>
      </RoundRobin>
    </RecoveryNode>
  </BehaviorTree>

  <BehaviorTree ID="Unlock">
    <Sequence>
      <RetryUntilSuccessful num_attempts="3">
        <Sequence>
          <RosPublish name="ask for badge" topic_name="say" type="std_msgs/msg/String" msg.data="Your badge, please"/>
          <WaitForMessage name="badge shown" key="badges" only_new="true" value="{@badge}"/>
          <ScriptCondition name="allowed" code="@badge.role in ['nurse', 'pharmacist']"/>
        </Sequence>
      </RetryUntilSuccessful>
      <Script code="@locked := false"/>
      <RosService name="open drawer" service_name="drawer" type="std_srvs/srv/SetBool" request.data="true"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Lock">
    <RosService name="close drawer" service_name="drawer" type="std_srvs/srv/SetBool" request.data="false"
                _skipIf="@locked" _onSuccess="@locked := true"/>
  </BehaviorTree>

  <BehaviorTree ID="GiveUp">
    <ReactiveSequence>
      <WaitUntil name="safe" code="!estop &amp;&amp; !fire_alarm &amp;&amp; min(scan) > 0.3"/>
      <Resumable>
        <Sequence>
          <SubTree ID="Lock" name="lock to give up"/>
          <SubTree ID="Drive" name="out of the way" to="bay"/>
        </Sequence>
      </Resumable>
    </ReactiveSequence>
  </BehaviorTree>
</root>
