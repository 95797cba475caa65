"""Publishers, subscriptions and parameters that a node class declares, as it does its ports."""
