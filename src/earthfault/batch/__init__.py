"""Many records: walking folders, workers, and scoring against the truth."""
