"""Earth-fault diagnosis from disturbance recordings of 6-35 kV networks."""
