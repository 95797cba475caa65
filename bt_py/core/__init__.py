"""The engine: statuses, node base classes, ports, blackboard, clock and tree. No ROS, no XML."""
