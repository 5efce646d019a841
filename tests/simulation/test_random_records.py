import numpy as np
import pytest

from earthfault import simulation as s
from earthfault.core.errors import NetworkError


@pytest.fixture(scope="module")
def drawn():
    return list(s.draw_records(0, range(600), s.Mix(events_per_network=2)))


def test_every_kind_flaw_and_layout_turns_up(drawn):
    assert {made.truth.event for made in drawn} >= set(s.KINDS)
    assert {flaw for made in drawn for flaw in made.truth.flaws} == set(s.FLAWS)
    for field, count in (("naming", 7), ("currents", 3), ("residual_voltage", 4), ("values", 3)):
        assert len({getattr(made.scenario.instruments, field) for made in drawn}) == count
    assert len({(made.truth.earthing, made.truth.hz) for made in drawn}) == 8


def test_labels_agree_with_their_records(drawn):
    for made in drawn:
        truth, channels = made.truth, made.recording.channels
        assert np.isfinite(made.recording.analog).all()
        assert len({channel.name for channel in channels}) == len(channels)
        assert truth.earth_fault == (truth.event in (*s.FAULT_KINDS, "uncleared"))
        assert set(truth.recorded_feeders) <= {name for one in channels for name in (one.name, one.circuit)}
        assert truth.feeder in (("bus", *truth.recorded_feeders) if truth.earth_fault else ("",))
        assert bool(truth.reversed_cts) == ("reversed" in truth.flaws)


def test_the_labelled_feeder_and_onset_show_in_the_currents():
    exact = s.Instruments(rate_hz=12_800)
    mix = s.Mix(kinds=("low", "high", "emanuel", "intermittent"), flaws=(), instruments=exact, feeders=(3, 6))
    for made in s.draw_records(1, range(60), mix):
        quiet = s.run(made.scenario.replace(events=())).recording.analog
        change, onset = (made.recording.analog - quiet)[4:], int(made.truth.onset_s * 12_800)
        # The faulty feeder's first charge opposes all the others'.
        charges = change[:, onset : onset + 12].sum(axis=1)
        assert made.truth.recorded_feeders[np.abs(charges).argmax()] == made.truth.feeder
        assert np.abs(change[:, : onset - 1]).max() < 0.01 * np.abs(change).max()


def test_a_record_depends_only_on_seed_index_and_mix(drawn):
    mix = s.Mix(events_per_network=2)
    assert np.array_equal(s.draw_record(0, 123, mix).recording.analog, drawn[123].recording.analog)
    assert s.draw_record(1, 123, mix).truth != drawn[123].truth
    assert [made.truth.substation for made in drawn[:4]] == [0, 0, 1, 1]
    assert (
        drawn[0].scenario.network.feeders
        == drawn[1].scenario.network.feeders
        != drawn[2].scenario.network.feeders
    )


def test_kinds_and_flaws_can_be_restricted():
    made = list(
        s.draw_records(0, range(60), s.Mix(kinds=("coil_tuning", "ferroresonance"), flaws=("noisy",)))
    )
    assert {one.truth.event for one in made} == {"coil_tuning", "ferroresonance"}
    assert {one.truth.flaws for one in made} == {(), ("noisy",)}


def test_an_unknown_or_impossible_mix_is_refused(lumped):
    with pytest.raises(NetworkError, match=r"(?s)kinds\[1\].*flaws\[1\].*feeders"):
        s.Mix(kinds=("arcs",), flaws=("dirt",), feeders=(5, 2))
    with pytest.raises(NetworkError, match="need a coil"):
        s.draw_record(0, 0, s.Mix(kinds=("coil_tuning",), network=lumped))
