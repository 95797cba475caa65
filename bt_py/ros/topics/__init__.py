"""Topics as blackboard entries."""
