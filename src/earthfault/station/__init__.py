"""From channels as stored to bus sections with known roles, units and signs."""
