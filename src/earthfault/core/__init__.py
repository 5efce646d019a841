"""The types that every other folder shares, and the errors."""
