"""Values that a proof does not know, and scripts that run on them."""
