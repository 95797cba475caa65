"""The C++ libraries of Nav2's own nodes, in any release. bt_py has all their nodes."""

_STEMS = """
append_goal_pose_to_goals_action are_error_codes_active_condition are_poses_near_condition
assisted_teleop_action assisted_teleop_cancel back_up_action back_up_cancel clear_costmap_service
compute_and_track_route compute_and_track_route_cancel compute_path_through_poses_action
compute_path_to_pose_action compute_route concatenate_paths_action controller_cancel
controller_selector distance_controller distance_traveled_condition drive_on_heading
drive_on_heading_cancel extract_route_nodes_as_goals_action follow_path_action
get_current_pose_action get_next_few_goals_action get_pose_from_path_action
globally_updated_goal_condition goal_checker_selector goal_reached_condition goal_updated_condition
goal_updated_controller goal_updater_node initial_pose_received_condition
is_battery_charging_condition is_battery_low_condition is_goal_nearby_condition
is_path_valid_condition is_stopped_condition is_stuck_condition
is_within_path_tracking_bounds_condition navigate_through_poses_action navigate_to_pose_action
nonblocking_sequence path_expiring_timer_condition path_handler_selector path_longer_on_approach
pause_resume_controller persistent_sequence pipeline_sequence planner_selector
progress_checker_selector rate_controller recovery_node reinitialize_global_localization_service
remove_in_collision_goals_action remove_passed_goals_action round_robin_node single_trigger
smooth_path_action smoother_selector speed_controller spin_action spin_cancel time_expired_condition
toggle_collision_monitor_service transform_available_condition truncate_path_action
truncate_path_local_action wait_action wait_cancel would_a_controller_recovery_help_condition
would_a_planner_recovery_help_condition would_a_route_recovery_help_condition
would_a_smoother_recovery_help_condition
"""
OWN_LIBRARIES = frozenset(
    [
        *(f"nav2_{stem}_bt_node" for stem in _STEMS.split()),
        "nav2_path_expiring_timer_condition",
        "check_pose_occupancy_action_bt_node",
        "check_stop_status_action_bt_node",
        "validate_path_action_bt_node",
        "opennav_follow_action_bt_node",
        "opennav_follow_cancel_bt_node",
        "opennav_dock_action_bt_node",
        "opennav_undock_action_bt_node",
    ]
)
