"""Trees that run for a client: the goal server, and the executor's missions on top of it."""
