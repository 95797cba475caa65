"""Where values live, and how nodes reach them: blackboard, feeds, ports and their types."""
