"""What our launch files share. It runs inside `ros2 launch`."""
