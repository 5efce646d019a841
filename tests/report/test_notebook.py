from html import unescape

import numpy as np
import pytest
from lumped import lumped_record, only
from pages import AWKWARD, awkward_record

import earthfault


def traces(figure):
    return {trace.name: trace for trace in figure.data if trace.name}


def test_both_show_themselves_with_names_as_text():
    record = awkward_record()
    diagnosis = earthfault.diagnose(record, method="relay")
    for shown in (record, diagnosis):
        assert AWKWARD[1] in unescape(shown._repr_html_()) and "<img" not in shown._repr_html_()
        figure = shown.plot()
        labels = [*traces(figure), figure.layout.title.text, *(a.text for a in figure.layout.annotations)]
        assert not any(markup in label for label in labels for markup in ("<img", "<a ", "<script", "$"))
    assert "Earth fault on" in diagnosis._repr_html_()


def test_a_recording_plots_without_any_role():
    record = only(lumped_record(), [4, 5])
    (trace,) = record.plot(["L2 3I0"]).data
    np.testing.assert_allclose(trace.y, record.analog[1], rtol=1e-6)
    with pytest.raises(earthfault.EarthfaultError, match="has no channel 'L7'"):
        record.plot(["L7"])
    with pytest.raises(earthfault.EarthfaultError, match="nothing to plot"):
        record.plot(start_s=5)


def test_a_long_diagnosis_plots_thinned_and_an_event_in_full(long_diagnosis):
    record, diagnosis = long_diagnosis
    current = traces(diagnosis.plot())["L4 3I0"]
    assert len(current.x) < record.samples / 10 and current.y[current.x < 30].max() == 3
    near = traces(diagnosis.plot(diagnosis.main_event))["L2 3I0"]
    assert near.x[0] < diagnosis.onset_s < near.x[-1] and np.diff(near.x).max() < 1.01 / 3200
    with pytest.raises(earthfault.EarthfaultError, match="none has index 99"):
        diagnosis.plot(99)
