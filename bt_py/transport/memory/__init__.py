"""A transport for tests. It needs no ROS and no message types, and its clock is a manual one."""
