"""The shipped general model's recipe, apart from torch so that the command can show it."""

SHIPPED_EVENTS, SHIPPED_ITERATIONS = 330_000, 12_000
TUNING_EVENTS, TUNING_ITERATIONS = 6000, 400
