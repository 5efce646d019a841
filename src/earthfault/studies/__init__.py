"""The papers' experiments, and the methods that they are compared with."""
