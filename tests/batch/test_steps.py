"""Records that go through each stage together."""

import pytest
from lumped import lumped_record

import earthfault
from earthfault.core.steps import Stage, in_step


def job(name, stages, log):
    try:
        for stage in stages:
            yield stage
            log.append((name, stage))
            if name == "failing":
                raise KeyboardInterrupt
    finally:
        log.append((name, None))
    return name


def test_the_earliest_stage_goes_first_and_results_keep_their_order():
    log = []
    twice = job("a", [Stage.RULES, Stage.NETWORK, Stage.RULES, Stage.SUMMARY], log)
    assert in_step([twice, job("b", [Stage.RULES, Stage.SUMMARY], log), job("c", [], log)]) == ["a", "b", "c"]
    assert [(name, stage.name) for name, stage in log if stage] == [
        *[("a", "RULES"), ("b", "RULES"), ("a", "NETWORK"), ("a", "RULES")],
        *[("b", "SUMMARY"), ("a", "SUMMARY")],
    ]


def test_an_interruption_lets_the_other_jobs_clean_up():
    log = []
    jobs = [job("failing", [Stage.RULES], log), job("other", [Stage.SUMMARY], log)]
    with pytest.raises(KeyboardInterrupt):
        in_step(jobs)
    assert ("other", None) in log


def test_an_archive_gives_each_record_what_it_gets_alone(tmp_path):
    for number in range(8):
        record = lumped_record(
            [None, 30, 900, 6000][number % 4], number % 3, clear_s=0.16 * (number > 4) or None
        )
        earthfault.write_comtrade(record, tmp_path / f"r{number}.cfg")
    (tmp_path / "r3.dat").unlink()
    outcomes = []
    earthfault.diagnose_archive(tmp_path, each=outcomes.append, workers=1)
    assert [bool(outcome.error) for outcome in outcomes] == [number == 3 for number in range(8)]
    for outcome in outcomes[:3] + outcomes[4:]:
        assert outcome.diagnosis == earthfault.diagnose(outcome.file)
