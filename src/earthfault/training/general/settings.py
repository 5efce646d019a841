"""The shipped general model's recipe, apart from torch so that the command can show it."""

SHIPPED_EVENTS, SHIPPED_ITERATIONS = 300_000, 8000
TUNING_EVENTS, TUNING_ITERATIONS = 6000, 400
