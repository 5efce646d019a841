"""Network files: versioned TOML that holds a network and, if wanted, the rest of a scenario and a sweep."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomli_w

from earthfault.core.errors import NetworkError, ReadError
from earthfault.core.files import replacing
from earthfault.io.text import decode
from earthfault.simulation.network import Network
from earthfault.simulation.scenario import Scenario

VERSION = 1
MOST_BYTES = 5_000_000
_PRESETS = files("earthfault.simulation") / "presets"
_SCENARIO_FIELDS = frozenset(Scenario.model_fields) - {"network"}


def preset_names() -> list[str]:
    return sorted(
        item.name.removesuffix(".toml") for item in _PRESETS.iterdir() if item.name.endswith(".toml")
    )


def load_network(source: str | Path) -> Network:
    """The network of a preset or a file."""
    return load_scenario(source).network


def load_scenario(source: str | Path) -> Scenario:
    """All that a preset or a file describes, but for its sweep."""
    return scenario_from_table(read_table(source), str(source))


def save_scenario(scenario: Scenario | Network, path: str | Path) -> None:
    with replacing(Path(path)) as scratch:
        scratch.write_text(tomli_w.dumps(table_of(scenario)), encoding="utf-8")


def table_of(scenario: Scenario | Network) -> dict[str, Any]:
    """As a file holds it. Defaults are written out, so the file means the same if one ever changes."""
    table = scenario.model_dump(mode="json", exclude_none=True)
    return {"version": VERSION, **table.pop("network", {}), **table}


def scenario_from_table(table: dict[str, Any], origin: str) -> Scenario:
    own = {key: value for key, value in table.items() if key in _SCENARIO_FIELDS}
    network = {key: value for key, value in table.items() if key not in (*own, "version", "sweep")}
    try:
        return Scenario.checked({"network": network, **own}, origin)
    except NetworkError as error:
        # In a file, the network's fields stand at the top.
        raise NetworkError(str(error).replace("\n  network.", "\n  ")) from None


def read_table(source: str | Path) -> dict[str, Any]:
    """A preset or a file, parsed but not checked. A file goes before a preset of the same name."""
    path = Path(source)
    try:
        if not path.is_file() and str(source) in preset_names():
            data = (_PRESETS / f"{source}.toml").read_bytes()
        else:
            with path.open("rb") as file:
                data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise NetworkError(
            f"{source}: cannot be read ({error.strerror}). "
            f"Give a network file, or one of the presets: {', '.join(preset_names())}."
        ) from error
    if len(data) > MOST_BYTES:
        raise NetworkError(f"{source}: is over {MOST_BYTES // 10**6} MB, too large for a network file.")
    try:
        table = tomllib.loads(decode(data, None))
    except (tomllib.TOMLDecodeError, ReadError, RecursionError) as error:
        raise NetworkError(f"{source}: is not valid TOML: {error}.") from error
    if (version := table.get("version", VERSION)) != VERSION:
        raise NetworkError(
            f"{source}: version: {version!r} is not known to this release, which reads version {VERSION}. "
            "Upgrade earthfault, or correct the number."
        )
    return table
