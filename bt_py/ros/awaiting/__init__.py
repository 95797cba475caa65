"""AsyncAction: a coroutine that the tick steps, and the things that it can await."""
