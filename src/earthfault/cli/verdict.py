"""A diagnosis as the terminal shows it."""

from earthfault.cli.terminal import say, say_table, say_wrapped
from earthfault.core.diagnosis import Answer, Diagnosis, EventDiagnosis
from earthfault.core.wording import confidence, headline_with_kind, words

_COLOURS = {"earth_fault": "red", "other_fault": "yellow", "undetermined": "yellow"}
_MOST_EVENTS = 8


def show_diagnosis(diagnosis: Diagnosis) -> None:
    say(diagnosis.file or "")
    say(f"  {headline_with_kind(diagnosis)}", colour=_COLOURS.get(diagnosis.verdict, "green"), bold=True)
    say_wrapped("; ".join(_details(diagnosis)) + ".")
    say_wrapped(diagnosis.reason)
    if diagnosis.main_event is not None:
        _show_evidence(diagnosis.events[diagnosis.main_event])
    if len(diagnosis.events) > 1:
        _show_events(diagnosis)
    if diagnosis.findings:
        say()
    for finding in diagnosis.findings:
        say_wrapped(finding.message, "  Note: ")


def _details(answer: Answer) -> list[str]:
    details = [f"Confidence {confidence(answer)}"]
    if answer.onset_s is not None:
        details.append(f"onset at {answer.onset_s:.4f} s")
    if answer.verdict == "earth_fault" and answer.duration_s is not None:
        details.append(f"lasting {'' if answer.has_cleared else 'at least '}{answer.duration_s:.3f} s")
    if answer.strikes and answer.strikes > 1:
        details.append(f"{answer.strikes} strikes")
    if answer.resistance_ohm is not None:
        details.append(f"about {answer.resistance_ohm:g} ohm and {answer.current_a:g} A")
    return details


def _show_evidence(event: EventDiagnosis) -> None:
    if not event.evidence:
        return
    rows = [("Evidence", "Points to", "Score", "Margin")]
    for evidence in event.evidence:
        best = evidence.best
        choice = best.feeder if best.score > 0 else "no feeder"
        rows.append((words(evidence.name), choice, f"{best.score:+.2f}", f"{abs(best.margin):.2f}"))
    say()
    say_table(rows, numeric_from=2)


def _show_events(diagnosis: Diagnosis) -> None:
    gravest_first = sorted(diagnosis.events, key=lambda event: event.verdict != diagnosis.verdict)
    shown = sorted(gravest_first[:_MOST_EVENTS], key=lambda event: event.onset_s or 0)
    rows = [("Time", "Section", "Event")]
    for event in shown:
        onset = "?" if event.onset_s is None else f"{event.onset_s:.4f} s"
        rows.append((onset, event.bus or "", headline_with_kind(event)))
    say()
    say_table(rows)
    if len(diagnosis.events) > len(shown):
        say(f"  and {len(diagnosis.events) - len(shown)} more, which --json lists")
