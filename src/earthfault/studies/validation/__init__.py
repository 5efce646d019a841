"""All four methods side by side, on simulated and labelled records."""
