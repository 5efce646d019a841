"""High-impedance fault detection from a time-frequency image and a dot pattern."""
