"""One network for any substation."""
