"""The steps that one kind of walker can take, and the islands that they join."""
