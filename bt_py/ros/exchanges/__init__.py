"""The life of one request, which RosAction, RosService and awaited calls all share."""
