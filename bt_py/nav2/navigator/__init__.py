"""`bt_navigator`, which stands in for Nav2's node of that name."""
