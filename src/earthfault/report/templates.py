"""The HTML templates. They escape whatever they are given, so names from files stay text."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from earthfault.core import wording
from earthfault.report import sentences

FOLDER = Path(__file__).parent / "page"


def render(name: str, **values: object) -> str:
    return _environment().get_template(name).render(values)


def render_in_parts(name: str, **values: object) -> Iterator[str]:
    return _environment().get_template(name).generate(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader([FOLDER, FOLDER.with_name("overview")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals |= {"say": sentences, "wording": wording}
    return environment
