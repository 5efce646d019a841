"""The physics method: what kind of event it is, then seven relay principles and a circuit fit."""
