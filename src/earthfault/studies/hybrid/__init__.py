"""The experiments of the high-impedance fault paper."""
