import json
from dataclasses import replace

from lumped import lumped_record

from earthfault import write_comtrade
from earthfault.studies.validation import sets
from earthfault.studies.validation.study import validate
from earthfault.studies.validation.trial import METHODS


def test_the_page_holds_every_set_and_counts_a_wrong_label_against_each_method(tmp_path):
    folder = tmp_path / "records" / "mine"
    write_comtrade(replace(lumped_record(300), line_frequency_hz=50), folder / "a&b.cfg")
    (folder / "truth.csv").write_text(
        "file,earth_fault,feeder\na&b.cfg,1,L2 3I0\na&b.cfg,1,L1 3I0\na&b.cfg,0,\n"
    )
    validate(tmp_path / "out", recordings=folder.parent, share=0.004, workers=1)
    results = {
        (r["experiment"], r["method"]): r for r in json.loads((tmp_path / "out/results.json").read_text())
    }
    for name in (sets.NEW, sets.EVERYTHING, sets.VICTORIA, sets.STITCHING, sets.HYBRID, "mine"):
        assert all((name, method) in results for method in METHODS)
    mine = results["mine", "general"]
    assert (mine["right"], mine["wrong_feeders"], mine["sure_wrong_feeders"], mine["false_alarms"]) == (
        1,
        1,
        1,
        1,
    )
    assert results[sets.NEW, "general"]["total"] == 80
    assert results[sets.VICTORIA, "general"]["right"] == 2
    page = (tmp_path / "out/index.html").read_text(encoding="utf-8")
    assert page.count("<img") == 4 and "mine/a&amp;b.cfg" in page and "on field data" in page


def test_the_bushfire_set_is_what_it_says():
    part = next(part for part in sets.simulated_parts(0.01) if part.set == sets.VICTORIA)
    for recording, label in part.records():
        truth = label.columns
        assert (truth["ohms"], truth["kv"], truth["earthing"], truth["summed_cts"]) == (
            "25400",
            "22",
            "coil",
            "0",
        )
        assert 50 <= float(truth["capacitive_amps"]) <= 300
        assert 1.99 < recording.time_s[-1] - float(truth["onset_s"]) <= 2
