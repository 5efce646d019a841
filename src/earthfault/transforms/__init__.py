"""Pure array functions. Time is the last axis; any axes before it are a batch."""
