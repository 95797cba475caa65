"""What Nav2's nodes know of the robot: its pose, its speed, and their geometry."""
