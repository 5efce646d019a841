"""Every `python`, `sh` and `toml` example of the manual runs, in its page's order, in a scratch folder.

What would take long or never end is not run. It is parsed by the real command line, so a wrong option fails:
training, reproducing, validating, watching, a cluster, pip, the benchmarks, and whatever reads files from
outside the project. In Python, calls that train are only held to their signatures, and a watched folder is
looked at once. `--random` draws a few records in place of hundreds. conftest.py makes the input files.
"""

import argparse
import io
import os
import re
import runpy
import shlex
import sys
import tomllib
from importlib import import_module
from itertools import pairwise
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from unittest.mock import create_autospec, patch

import numpy as np
import pytest
from manual import PAGES, ROOT, tokens
from typer.main import get_command

from earthfault.batch.watching import Watcher
from earthfault.cli import app

LONG_COMMANDS = {"train", "reproduce", "validate", "watch"}
LONG_CALLS = {
    "train_general": "training.general.train",
    "tune_general": "training.general.train",
    "train_stitch_cnn": "training.stitching",
    "train_hybrid": "training.hybrid.train",
    "reproduce_stitching": "studies.stitching.study",
    "reproduce_hybrid": "studies.hybrid.study",
    "validate": "studies.validation.study",
}
OUTPUT_OPTIONS = {"--out", "--report", "--csv", "--write-site", "--write-network", "--netlist"}
OTHER_PROGRAMS = {"acquire", "cd", "git", "lint-imports", "mypy", "ngspice", "pytest", "ruff"}
MOST_RANDOM_RECORDS = 3


def examples(page):
    """Each as its language, first line and text. Indented commands count as `sh`."""
    for token in tokens(page):
        is_indented = token.type == "code_block" and token.content.startswith(("earthfault ", "python "))
        language = "sh" if is_indented else token.info.strip()
        if language in ("python", "sh", "toml"):
            yield language, token.map[0] + 1 + (not is_indented), token.content


def commands(script):
    """The words of each command, less comments, redirections and leading variables."""
    for line in script.replace("\\\n", " ").splitlines():
        words = []
        for word in [*shlex.split(line, comments=True), "&&"]:
            if word in ("&&", "|"):
                if words:
                    yield words[: words.index(">")] if ">" in words else words
                words = []
            elif words or not re.match(r"[A-Z_]+=", word):
                words.append(word)


def parse_earthfault(arguments):
    def disarm(command):
        command.callback = lambda **_: None
        for inner in getattr(command, "commands", {}).values():
            disarm(inner)
        return command

    disarm(get_command(app)).main(arguments, "earthfault", standalone_mode=False)


def run_earthfault(arguments):
    is_outside = any(word.startswith("../") for word in arguments)
    if arguments[0] in LONG_COMMANDS or "--scheduler" in arguments or is_outside:
        parse_earthfault(arguments)
        return
    words = []
    for option, word in zip(["", *arguments], arguments, strict=False):
        if option == "--random":
            word = str(min(int(word), MOST_RANDOM_RECORDS))
        words += sorted(map(str, Path().glob(word))) if "*" in word else [word]
    status = get_command(app).main(words, "earthfault", standalone_mode=False)
    assert not status, f"The exit status is {status}."
    for option, output in pairwise(words):
        assert option not in OUTPUT_OPTIONS or Path(output).exists(), f"{output} was not written."


def parse_pip(arguments):
    from pip._internal.commands import create_command

    _, wanted = create_command(arguments[0]).parse_args(arguments[1:])
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    for extras in re.findall(r"(?:\.|earthfault)\[(.*?)\]", " ".join(wanted)):
        assert set(extras.split(",")) <= set(project["optional-dependencies"]), f"No extra {extras}."


def parse_script(name, arguments):
    """Run it until its own parser has taken the arguments."""
    script = ROOT / name
    source = script.read_text(encoding="utf-8")
    if not arguments:
        return
    assert "parse_args" in source, f"{name} has no parser to hold its arguments to."

    class Parsed(Exception):
        pass

    def parse_only(parser, *_, parse=argparse.ArgumentParser.parse_args):
        parse(parser, arguments)
        raise Parsed

    with (
        patch.object(argparse.ArgumentParser, "parse_args", parse_only),
        patch.object(sys, "path", [str(script.parent), *sys.path]),
        pytest.raises(Parsed),
    ):
        runpy.run_path(str(script), run_name="__main__")


def run_command(program, *arguments):
    name, arguments = PurePosixPath(program).name, list(arguments)
    if name == "earthfault":
        run_earthfault(arguments)
    elif name == "pip":
        parse_pip(arguments)
    elif name == "dask":
        import_module(f"distributed.cli.dask_{arguments[0]}").main.make_context(name, arguments[1:])
    elif name in ("python", "python3") and arguments[0] == "-m":
        if arguments[1] != "venv":
            run_command(*arguments[1:])
    elif name in ("python", "python3"):
        parse_script(arguments[0], arguments[1:])
    else:
        assert name in OTHER_PROGRAMS or (ROOT / program).is_file(), f"{program} is no known program."


def run_toml(text):
    Path("example.toml").write_text(text, encoding="utf-8")
    if "bus" in tomllib.loads(text):
        run_earthfault(["diagnose", "record.cfg", "--site", "example.toml"])
    else:
        run_earthfault(["simulate", "example.toml", "--out", mkdtemp(dir=".")])


def run_python(text, names, monkeypatch):
    for call, home in LONG_CALLS.items():
        if re.search(rf"\b{call}\b", text):
            module = import_module(f"earthfault.{home}")
            monkeypatch.setattr(module, call, create_autospec(getattr(module, call)))
    exec(text, names)


def as_standard_input(recording):
    text = io.BytesIO()
    header = ",".join(["time", *(channel.name for channel in recording.channels)])
    np.savetxt(text, np.c_[recording.time_s, recording.analog.T], "%.8g", ",", header=header, comments="")
    return io.TextIOWrapper(io.BytesIO(text.getvalue()), encoding="utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_the_examples_run(page, furnish, demo, monkeypatch):
    # With one core, no worker process has to start.
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0}, raising=False)
    monkeypatch.setattr(Watcher, "__iter__", lambda watcher: iter(watcher.poll()))
    monkeypatch.setattr(sys, "stdin", as_standard_input(demo))
    stream = demo.analog[[0, 1, 2, 4, 5]].repeat(2, axis=1)
    names = {"__name__": "__main__", "chunks": np.array_split(stream, 3, axis=1)}
    for language, line, text in examples(page):
        try:
            if language == "sh":
                for words in commands(text):
                    furnish(" ".join(words))
                    run_command(*words)
            elif language == "toml":
                furnish("record.cfg")
                run_toml(text)
            else:
                furnish(" ".join(re.findall(r'"(.*?)"', text)))
                run_python(text, names, monkeypatch)
        except BaseException as error:
            error.add_note(f"In the example at {page.name}, line {line}:\n{text}")
            raise


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("earthfault train general --out m --epochs 3", "No such option"),
        ("earthfault validate", "Missing"),
        ("earthfault diagnose absent.cfg", "exit status is 1"),
        ('pip install ".[clusters]"', "No extra"),
        ("python benchmarks/absent.py", "absent.py"),
        ("python benchmarks/run.py --quack", "^2$"),
        ("earthfualt demo", "no known program"),
    ],
)
def test_a_wrong_example_fails(script, complaint):
    with pytest.raises(BaseException, match=complaint):
        run_command(*next(commands(script)))
