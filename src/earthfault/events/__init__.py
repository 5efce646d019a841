"""Finding events: causal, in chunks, with bounded state."""
