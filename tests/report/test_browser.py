"""The page in headless Chromium."""

import re
from base64 import b64decode

import pytest
from chromium import EXECUTABLE, Chromium
from lumped import lumped_record, only
from pages import AWKWARD, awkward_record

import earthfault

pytestmark = pytest.mark.skipif(not EXECUTABLE, reason="Chromium is not installed")

PLOTS = "[...document.querySelectorAll('.plot')]"
TIMED = "[...document.querySelectorAll('.timed')]"
ALL_DRAWN = f"{PLOTS}.every(plot => plot.querySelector('path.js-line[d], .hm image'))"
RANGES = f"{TIMED}.map(plot => plot.layout.xaxis.range)"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Chromium(tmp_path_factory.mktemp("profile")) as chromium:
        yield chromium


def shared_range(browser):
    first, *others = browser.run(RANGES)
    assert others and all(other == first for other in others)
    return first


def test_a_page_alone_draws_zooms_and_prints_with_names_as_text(browser, tmp_path):
    path = tmp_path / "alone.html"
    earthfault.write_report(earthfault.diagnose(awkward_record(), method="relay"), path)
    browser.open(path)
    browser.wait_for(ALL_DRAWN)
    assert browser.run(f"{PLOTS}.length") == 10

    assert browser.run("[window.ran, document.querySelectorAll('img, svg a').length]") == [None, 0]
    labels = browser.run("[...document.querySelectorAll('.annotation-text')].map(x => x.textContent).join()")
    assert all(name[:8] in labels for name in AWKWARD)

    box = browser.run("document.querySelector('.timed .xy3 .nsewdrag').getBoundingClientRect().toJSON()")
    level = box["y"] + box["height"] / 2
    browser.drag((box["x"] + box["width"] / 4, level), (box["x"] + box["width"] / 2, level))
    browser.wait_for(f"{RANGES}.at(-1)[0] > 0")
    assert shared_range(browser) == pytest.approx([0.1, 0.2], abs=0.003)
    browser.run("document.querySelector('[data-view=all]').click()")
    assert shared_range(browser) == pytest.approx([0, 0.4], abs=0.001)

    pdf = b64decode(browser.call("Page.printToPDF")["data"])
    assert 2 <= len(re.findall(rb"/Type /Page\b", pdf)) <= 3
    assert browser.errors == [] and browser.requests == [path.as_uri()]


def test_a_long_page_opens_at_its_event_and_shows_a_lone_spike(browser, tmp_path, assets, long_diagnosis):
    diagnosis, path = long_diagnosis[1], tmp_path / "pages" / "long.html"
    earthfault.write_report(diagnosis, path, assets=assets)
    browser.open(path, f"#event-{diagnosis.main_event}")
    browser.wait_for(ALL_DRAWN)
    start, stop = shared_range(browser)
    assert 40 < start < diagnosis.onset_s < stop < 41
    assert abs(browser.run("document.querySelector(':target').getBoundingClientRect().top")) < 2

    browser.run("document.querySelector('[data-view=all]').click()")
    drawn = browser.run(f"{TIMED}.flatMap(plot => plot.data).find(trace => trace.name == 'L4 3I0')")
    height, time_s = max((y, x) for x, y in zip(drawn["x"], drawn["y"], strict=True) if x and x < 30)
    assert height == pytest.approx(3, abs=0.01) and time_s == pytest.approx(10, abs=0.2)
    assert browser.errors == []
    assert browser.requests[1:] == [next(assets.iterdir()).as_uri()]


def test_a_page_with_no_event_and_no_feeder(browser, tmp_path, assets):
    diagnosis = earthfault.diagnose(only(lumped_record(ohms=None), range(3)), method="relay")
    earthfault.write_report(diagnosis, tmp_path / "quiet.html", assets=assets)
    browser.open(tmp_path / "quiet.html")
    assert browser.run("document.querySelectorAll('path.js-line[d]').length") == 4
    assert browser.errors == []
