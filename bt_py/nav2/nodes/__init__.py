"""Nav2's tree nodes."""
