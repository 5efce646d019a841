"""A diagnosis as the terminal shows it."""

from earthfault.cli.terminal import say, say_table, say_wrapped
from earthfault.core.diagnosis import Answer, Diagnosis, EventDiagnosis

_COLOURS = {"earth_fault": "red", "other_fault": "yellow", "undetermined": "yellow"}
_MOST_EVENTS = 8


def show_diagnosis(diagnosis: Diagnosis) -> None:
    say(diagnosis.file or "")
    say(f"  {_headline(diagnosis)}", colour=_COLOURS.get(diagnosis.verdict, "green"), bold=True)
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


def _words(name: str) -> str:
    return name.replace("_", " ")


def _headline(answer: Answer) -> str:
    text = _words(answer.verdict).capitalize()
    if answer.verdict == "earth_fault":
        unplaced = (
            " on the bus or an unrecorded feeder" if answer.location == "elsewhere" else ", feeder unknown"
        )
        text += f" on {answer.feeder}" if answer.feeder else unplaced
        text += f", phase {answer.phase}" if answer.phase else ""
    return text + (f" ({_words(answer.kind)})" if answer.kind else "")


def _details(answer: Answer) -> list[str]:
    details = [f"Confidence {answer.confidence:.2f}"]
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
        rows.append((_words(evidence.name), choice, f"{best.score:+.2f}", f"{abs(best.margin):.2f}"))
    say()
    say_table(rows, numeric_from=2)


def _show_events(diagnosis: Diagnosis) -> None:
    gravest_first = sorted(diagnosis.events, key=lambda event: event.verdict != diagnosis.verdict)
    shown = sorted(gravest_first[:_MOST_EVENTS], key=lambda event: event.onset_s or 0)
    rows = [("Time", "Section", "Event")]
    rows += [("?" if e.onset_s is None else f"{e.onset_s:.4f} s", e.bus or "", _headline(e)) for e in shown]
    say()
    say_table(rows)
    if len(diagnosis.events) > len(shown):
        say(f"  and {len(diagnosis.events) - len(shown)} more, which --json lists")
