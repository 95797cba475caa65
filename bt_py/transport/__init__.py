"""The boundary around ROS: an interface, and its implementation on rclpy."""
