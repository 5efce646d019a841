"""The `diagnose` and `demo` commands."""

from functools import partial
from pathlib import Path

from earthfault.cli.options import (
    AsJson,
    Encoding,
    MethodName,
    ModelPath,
    Paths,
    Rate,
    SiteFile,
    load_site_option,
)
from earthfault.cli.terminal import say, say_json, say_records
from earthfault.cli.verdict import show_diagnosis

_SAMPLE = Path(__file__).parents[1] / "samples" / "demo.cfg"


def diagnose(
    paths: Paths,
    as_json: AsJson = False,
    method: MethodName = None,
    model: ModelPath = None,
    site: SiteFile = None,
    encoding: Encoding = None,
    rate: Rate = None,
) -> None:
    """Say whether there was an earth fault, when, on which phase and on which feeder."""
    from earthfault.batch.records import each_record
    from earthfault.diagnosis import record
    from earthfault.methods import get_method

    run = partial(
        record.diagnose,
        method=get_method(method, model),
        site=load_site_option(site),
        encoding=encoding,
        rate_hz=rate,
    )
    show = (lambda result: say_json(result.to_dict())) if as_json else show_diagnosis
    say_records(each_record(paths, run), show, as_json)


def demo(as_json: AsJson = False) -> None:
    """Diagnose the simulated recording that comes with the package."""
    diagnose([_SAMPLE], as_json)
    if not as_json:
        say("\nThat was a simulated record. For your own: earthfault diagnose record.cfg")
