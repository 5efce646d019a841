import pytest
from pages import Page, long_record

import earthfault
from earthfault.report import write_assets


@pytest.fixture(scope="session")
def assets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared scripts #1")
    write_assets(folder)
    return folder


@pytest.fixture
def page_of(tmp_path, assets):
    def write(source, **options):
        is_judged = isinstance(source, earthfault.Diagnosis)
        diagnosis = source if is_judged else earthfault.diagnose(source, **{"method": "relay"} | options)
        return Page(diagnosis, tmp_path / "page.html", assets)

    return write


@pytest.fixture(scope="session")
def long_diagnosis():
    recording = long_record()
    return recording, earthfault.diagnose(recording, method="relay")
