"""What the node says about its runs: in the log, and on its status topics."""
