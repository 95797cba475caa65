"""What runs on the tick thread: it notes what happens, and leaves the rest to the hub."""
