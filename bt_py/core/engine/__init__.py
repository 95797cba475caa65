"""How one node is ticked and halted, and the kinds of node that users subclass."""
