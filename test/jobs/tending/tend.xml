<!-- The job of ../shared/missions/tending, with no Python.
     A kept key is written before each step too, so it is right however that step ends. -->
<root BTCPP_format="4">
  <BehaviorTree ID="Tend">
    <ReactiveSequence name="guards">
      <WaitUntil name="safe" code="!estop && !person && battery >= 0"/>
      <Fallback name="power">
        <ScriptCondition name="battery ok" code="battery > 0.2 || phase == 'loading'"/>
        <Sequence name="charge">
          <SubTree ID="GoTo" name="to charger" station="charger"/>
          <WaitUntil name="charged" code="battery > 0.8"/>
        </Sequence>
      </Fallback>
      <Resumable>
        <Sequence name="job">
          <ScriptCondition name="sane order" code="1 <= part_count <= 20 && machine_id != '' && machine_id in stations"/>
          <SubTree ID="Settle" name="the last job"/>
          <Repeat num_cycles="{part_count}">
            <Sequence name="one part" _successIf="loaded >= part_count">
              <Sequence name="fetch" _skipIf="part == 'held'">
                <Script code="phase := 'picking'; site := 'rack'"/>
                <SubTree ID="GoTo" name="to rack" station="{site}"/>
                <SubTree ID="Pick"/>
              </Sequence>
              <Script code="phase := 'carrying'; site := machine_id"/>
              <SubTree ID="GoTo" name="to machine" station="{site}"/>
              <Script code="phase := 'loading'"/>
              <SubTree ID="Load"/>
            </Sequence>
          </Repeat>
        </Sequence>
        <WayBack after="charge">
          <Sequence _skipIf="site == ''">
            <SubTree ID="GoTo" name="back" station="{site}"/>
            <Script name="the arm may go on" code="stowed := false"/>
          </Sequence>
        </WayBack>
      </Resumable>
    </ReactiveSequence>
  </BehaviorTree>

  <BehaviorTree ID="CleanUp">
    <ReactiveSequence>
      <WaitUntil name="safe" code="!estop && !person"/>
      <Resumable><SubTree ID="Settle"/></Resumable>
    </ReactiveSequence>
  </BehaviorTree>

  <!-- Ends a step that was begun, and leaves the arm stowed. -->
  <BehaviorTree ID="Settle">
    <Sequence>
      <Fallback _skipIf="@part != 'closing'"><SubTree ID="Close"/><AlwaysSuccess/></Fallback>
      <SubTree ID="Release" _skipIf="@part != 'releasing'"/>
      <SubTree ID="Stow"/>
      <SubTree ID="Start" _skipIf="@part != 'in chuck'"/>
      <AlwaysSuccess/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="GoTo">
    <Sequence>
      <ReactiveFallback>
        <ScriptCondition name="there" code="@at == station"/>
        <Sequence>
          <SubTree ID="Stow"/>
          <SubTree ID="Controller" name="base mode" on="base_controller" off="arm_controller"/>
          <Script code="@at := 'unknown'; yaw := radians(stations[station].yaw)"/>
          <UndockRobot name="undock" on_resume="restart"/>
          <RetryUntilSuccessful num_attempts="2">
            <RosAction name="drive" action_name="navigate_to_pose" type="nav2_msgs/action/NavigateToPose"
                       goal.pose.header.frame_id="map" goal.pose.pose.orientation.yaw="{yaw}"
                       goal.pose.pose.position.x="{stations[station].x}"
                       goal.pose.pose.position.y="{stations[station].y}"/>
          </RetryUntilSuccessful>
          <DockRobot name="dock" dock_id="{station}" navigate_to_staging_pose="false" _onSuccess="@at := station"/>
        </Sequence>
      </ReactiveFallback>
      <SubTree ID="Controller" name="arm mode" on="arm_controller" off="base_controller"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Pick">
    <Sequence>
      <SetLifecycleState node="camera" state="active"/>
      <SetParameter node="detector" parameter="min_score" value="0.7"/>
      <RecoveryNode name="until the operator gives up" number_of_retries="5">
        <RetryUntilSuccessful name="three tries" num_attempts="3">
          <Sequence>
            <RosAction name="open" action_name="gripper" type="tending_msgs/action/GripperCommand"
                       goal.position="0.08" success_if="reached_goal"/>
            <SubTree ID="ArmTo" name="look" to="look"/>
            <RosService name="detect" service_name="detect_parts" type="tending_msgs/srv/DetectParts"
                        response.poses="{parts}" success_if="len(poses) > 0"/>
            <TransformPose input_pose="{parts[0]}" target_frame="base_link" output_pose="{grasp}"/>
            <TransformPose input_pose="{grasp}" target_frame="base_link" offset="0;0;0.1" output_pose="{above}"/>
            <RosAction name="pregrasp" action_name="move_to_pose" type="tending_msgs/action/MoveToPose" goal.target="{above}"/>
            <RosAction name="approach" action_name="move_to_pose" type="tending_msgs/action/MoveToPose" goal.target="{grasp}"/>
            <SubTree ID="Close"/>
          </Sequence>
        </RetryUntilSuccessful>
        <Sequence name="ask">
          <RosPublish topic_name="operator/question" type="std_msgs/msg/String" msg.data="Three grasps failed. Try again?"/>
          <WaitForMessage key="answer" only_new="true"/>
          <ScriptCondition code="answer"/>
        </Sequence>
      </RecoveryNode>
      <RosAction name="lift" action_name="move_to_pose" type="tending_msgs/action/MoveToPose" goal.target="{above}"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Load">
    <Sequence>
      <ReactiveSequence>
        <WaitUntil name="door open" code="door"/>
        <Resumable>
          <Sequence>
            <SubTree ID="ArmTo" name="reach in" to="chuck"/>
            <SubTree ID="Release"/>
            <SubTree ID="ArmTo" name="retreat" to="stow"/>
          </Sequence>
        </Resumable>
      </ReactiveSequence>
      <SubTree ID="Start"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Close">
    <Sequence>
      <Script code="@part := 'closing'"/>
      <RosAction name="close" action_name="gripper" type="tending_msgs/action/GripperCommand" goal.position="0.0"
                 success_if="stalled" _onSuccess="@part := 'held'" _onFailure="@part := 'none'"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Release">
    <Sequence>
      <Script code="@part := 'releasing'"/>
      <RosAction name="release" action_name="gripper" type="tending_msgs/action/GripperCommand" goal.position="0.08"
                 success_if="reached_goal" _onSuccess="@part := 'in chuck'; @loaded += 1"/>
    </Sequence>
  </BehaviorTree>

  <!-- A machine that has started already refuses, so asking twice does no harm. -->
  <BehaviorTree ID="Start">
    <RosService name="start cycle" service_name="/machines/{@at}/start" type="std_srvs/srv/Trigger"
                success_if="success || message == 'no new part'" _onSuccess="@part := 'none'"/>
  </BehaviorTree>

  <BehaviorTree ID="Stow">
    <Sequence _successIf="@stowed">
      <SubTree ID="Controller" name="stow mode" on="arm_controller" off="base_controller"/>
      <SubTree ID="ArmTo" name="stow" to="stow"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="ArmTo">
    <Sequence>
      <Script code="@stowed := false"/>
      <RosAction name="joints" action_name="arm_controller/follow_joint_trajectory"
                 type="tending_msgs/action/FollowJointTrajectory" goal.trajectory.joint_names="{arm.joints}"
                 goal.trajectory.points.0.positions="{arm.poses[to]}" goal.trajectory.points.0.time_from_start="1.0"
                 _onSuccess="@stowed := to == 'stow'"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Controller">
    <RosService name="switch" service_name="controller_manager/switch_controller" type="tending_msgs/srv/SwitchController"
                request.activate_controllers.0="{on}" request.deactivate_controllers.0="{off}" request.strictness="BEST_EFFORT"/>
  </BehaviorTree>
</root>
