"""The transport on rclpy. No other part of bt_py imports rclpy or knows its private names."""
