<!--
  Drives round the waypoints for ever. A low or silent battery, or a waypoint that cannot be
  reached, sends the robot to its dock, which it leaves once it is charged. While the e-stop is
  pressed or silent, its goal is cancelled and it stands; then it starts a new round.
-->
<root BTCPP_format="4" main_tree_to_execute="Patrol">
  <BehaviorTree ID="Patrol">
    <ReactiveSequence>
      <RetryUntilSuccessful name="wait for the e-stop to be released" num_attempts="-1">
        <ScriptCondition code="!estop"/>
      </RetryUntilSuccessful>
      <KeepRunningUntilFailure>
        <Fallback>
          <ReactiveSequence name="one round">
            <ScriptCondition name="battery is not low" code="battery > 0.2"/>
            <Loop queue="{waypoints}" value="{waypoint}">
              <Sequence>
                <NavigateToPose name="go to the waypoint" goal="{waypoint}"/>
                <Sleep name="keep watch" msec="1000"/>
              </Sequence>
            </Loop>
          </ReactiveSequence>
          <Sequence name="recharge">
            <!-- With Nav2's docking server, use DockRobot here and UndockRobot at the end. -->
            <NavigateToPose name="go to the dock" goal="{dock}"/>
            <RetryUntilSuccessful name="wait until charged" num_attempts="-1">
              <IsCharged level="{battery}"/>
            </RetryUntilSuccessful>
          </Sequence>
        </Fallback>
      </KeepRunningUntilFailure>
    </ReactiveSequence>
  </BehaviorTree>
</root>
