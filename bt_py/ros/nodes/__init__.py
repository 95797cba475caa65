"""The tree nodes that use actions, services and topics."""
