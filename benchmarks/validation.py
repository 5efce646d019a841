"""Score the default method on new simulated records, and show how often each level of confidence is right."""

import argparse
from bisect import bisect
from collections import Counter
from pathlib import Path

from earthfault import diagnose
from earthfault.batch.scoring import score
from earthfault.batch.truth import Label
from earthfault.simulation import draw_records

LEVELS = (0.7, 0.9, 0.97)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--records", type=int, default=4000)
parser.add_argument("--seed", type=int, default=100)
options = parser.parse_args()

outcomes: dict[str, Counter[str]] = {}
answers, right = Counter[int](), Counter[int]()
for simulation in draw_records(options.seed, range(options.records)):
    truth, result = simulation.truth, diagnose(simulation.recording)
    scored = score(Label(Path(), truth.earth_fault, truth.feeder, truth.phase, {}), result)
    for group in ("all", "with flaws" if truth.flaws else "no flaws", f"  {truth.event}"):
        tally = outcomes.setdefault(group, Counter())
        tally.update(records=1, faults=truth.earth_fault, wrong_phase=scored.has_wrong_phase)
        tally[scored.outcome] += 1
    if scored.outcome != "undetermined":
        answers[bisect(LEVELS, result.confidence)] += 1
        right[bisect(LEVELS, result.confidence)] += scored.outcome == "right"

columns = (
    "records",
    "faults",
    "right",
    "missed",
    "false_alarm",
    "wrong_feeder",
    "undetermined",
    "wrong_phase",
)
print(f"{'':18}", *(f"{column:>12}" for column in columns))
for group in sorted(outcomes):
    print(f"{group:18}", *(f"{outcomes[group][column]:12}" for column in columns))
for level, (low, high) in enumerate(zip((0, *LEVELS), (*LEVELS, 1), strict=True)):
    print(f"confidence {low} to {high}: {right[level]} right of {answers[level]}")
