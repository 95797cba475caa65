"""The checks that need the definitions of ROS types, but no ROS node."""
