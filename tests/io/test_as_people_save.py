"""Settings files and headings as editors and people really leave them."""

import pytest

from earthfault import EarthfaultError, read
from earthfault.io.text import decode
from earthfault.simulation import load_scenario
from earthfault.station.site import load_site

SITE = """version = 1
frequency_hz = 50
[[bus]]
name = "Секция шин"
residual = "3U0"
[[bus.bay]]
name = "Мельница"
polarity = "normal"
"""
NETWORK = """version = 1
name = "Северная подстанция"
earthing = { kind = "coil" }
feeders = [{ name = "Coil", lines = [{ length_km = 5 }] }]
events = [{ kind = "earth_fault", on = "Coil" }]
"""
SAVINGS = {
    "UTF-16": lambda text: text.encode("utf-16"),
    "cp1251": lambda text: text.replace("\n", "\r\n").encode("cp1251"),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "capitals": lambda text: text.replace("normal", "Normal").replace("coil", "COIL").encode(),
    "quoted numbers": lambda text: text.replace("= 1", '= "1"').replace("= 50", '= "50"').encode(),
}
FILES = [(SITE, load_site), (NETWORK, load_scenario)]


@pytest.mark.parametrize(("text", "load"), FILES, ids=["site", "network"])
@pytest.mark.parametrize("saving", SAVINGS)
def test_settings_read_the_same(tmp_path, text, load, saving):
    (path := tmp_path / "s.toml").write_bytes(text.encode())
    expected = load(path)
    path.write_bytes(SAVINGS[saving](text))
    assert load(path) == expected


@pytest.mark.parametrize(("text", "load"), FILES, ids=["site", "network"])
def test_an_invisible_mistake_is_shown(tmp_path, text, load):
    (tmp_path / "s.toml").write_bytes(text.replace("= 1", "=\xa01").encode())
    with pytest.raises(EarthfaultError, match=r"line 1.*version =\\xa01"):
        load(tmp_path / "s.toml")


@pytest.mark.parametrize(
    ("heading", "channels"),
    [
        ("time,ua [v],l1 3i0 [a]", [("ua", "v"), ("l1 3i0", "a")]),
        ("time,current (a),current (b)", [("current (a)", ""), ("current (b)", "")]),
        ("time,Ua,Ub\n-,V,-", [("Ua", "V"), ("Ub", "")]),
    ],
)
def test_headings(tmp_path, heading, channels):
    (tmp_path / "r.csv").write_text("\n".join([heading, *(f"{n / 1000},{n % 7},{n % 5}" for n in range(30))]))
    recording = read(tmp_path / "r.csv")
    assert [(channel.name, channel.unit) for channel in recording.channels] == channels
    assert recording.samples == 30


def test_a_wrongly_named_encoding(tmp_path):
    (tmp_path / "r.csv").write_text("time,Ua\n0,1\n")
    with pytest.raises(EarthfaultError, match="--encoding"):
        read(tmp_path / "r.csv", encoding="utf-16")


@pytest.mark.parametrize(
    ("name", "encoding"), [("Ток 3I0", "cp866"), ("Ua СШ", "cp1251"), ("Süd Ua", "cp1252")]
)
def test_a_few_letters_among_many_figures(name, encoding):
    text = "PS,1,1999\r\n" + f"1,{name},,,V,0.44477,0,0,-32767,32767,1,1,P\r\n" * 3
    assert decode(text.encode(encoding), None) == text
