"""The hybrid CNN's verdict on one event.

The network sees the shape of one current and no voltage, so it knows nothing of direction or size. The
relay principles describe what it finds, and may withhold its answer, but they never give one in its place.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from earthfault.core.arrays import Floats
from earthfault.core.diagnosis import EventDiagnosis, Evidence, Verdict
from earthfault.events.window import Window
from earthfault.methods.hybrid.images import Imaging, cut_currents
from earthfault.methods.model import Model, load_model
from earthfault.methods.relay.method import RelayMethod

NAME = "hybrid-cnn"
THRESHOLD = 0.5
_SURE = 0.9
"""What the network needs where the relay principles have no opinion."""
_MOST_SURE = 0.99


class HybridCnn:
    name = NAME

    def __init__(self, model: Model | None = None) -> None:
        self.model = model or load_model(None, NAME)
        self.imaging = Imaging.of(self.model)

    def probabilities(self, currents: ArrayLike, loudness: Floats | float | None = 1.0) -> Floats:
        """Of an earth fault, for each row of `currents`. The arguments are those of `Imaging.draw`."""
        return self.model.run(self.imaging.draw(currents, loudness))["probabilities"]

    def judge(self, window: Window) -> EventDiagnosis:
        relay = RelayMethod().judge(window)
        currents = cut_currents(window)
        if currents is None:
            return relay if relay.verdict == "no_event" else _undetermined(relay, _what_is_missing(window))
        names = [feeder.name for feeder in window.bus.feeders]
        probabilities = self.probabilities(currents, loudness=None)
        evidence = Evidence.from_scores(NAME, names, (2 * probabilities - 1).tolist())
        answer = _answer(relay, float(probabilities.max()), names[int(np.argmax(probabilities))])
        return replace(answer, evidence=(evidence,))


def _answer(relay: EventDiagnosis, probability: float, feeder: str) -> EventDiagnosis:
    is_fault = probability > THRESHOLD
    sureness = min(_MOST_SURE, max(probability, 1 - probability))
    finding = f"The network finds {'an' if is_fault else 'no'} earth fault (probability {probability:.2f})."
    if relay.verdict == "undetermined":
        if sureness < _SURE:
            return _undetermined(relay, f"{finding} That is too close to call.")
        verdict: Verdict = "earth_fault" if is_fault else "disturbance"
        return replace(_undetermined(relay, finding), verdict=verdict, confidence=sureness * _SURE)
    if is_fault != (relay.verdict == "earth_fault"):
        if relay.verdict == "no_event":
            return relay  # Each image fills its scale, so noise alone can look like anything.
        return _undetermined(relay, f"{finding} The relay principles disagree: {relay.reason}")
    answer = replace(relay, confidence=min(sureness, relay.confidence), reason=f"{finding} {relay.reason}")
    if not is_fault or relay.feeder == feeder:
        return answer
    doubt = f"It shows most on {feeder}, but the currents' directions do not bear that out."
    return replace(
        answer,
        location="unknown",
        feeder=None,
        resistance_ohm=None,
        current_a=None,
        reason=f"{finding} {doubt}",
    )


def _undetermined(relay: EventDiagnosis, reason: str) -> EventDiagnosis:
    return replace(relay.recast("undetermined", None, 0.0, reason), findings=relay.findings)


def _what_is_missing(window: Window) -> str:
    if not window.bus.feeders:
        lack = "a residual current, and none was recorded"
    elif not window.event.has_onset:
        lack = "the onset, which is not in the record"
    else:
        lack = f"three cycles after the onset, and there are {window.cycles:.1f}"
    return f"The hybrid CNN needs {lack}. Try --method relay."
