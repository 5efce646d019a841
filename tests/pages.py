"""Read a report back without a browser, and records that try it."""

import json
import re
from base64 import b64decode
from dataclasses import replace
from html import unescape

import numpy as np
from lumped import lumped_record, renamed

import earthfault

AWKWARD = (
    "</script><script>window.ran=1</script>",
    "<img src=x onerror=window.ran=1>",
    '<a href="x.html">&amp; %{y} $x$</a>',
    "<!--<script>Фидер 线路",
)


def _unpacked(value):
    if "packed" not in value:
        return value
    counts = np.frombuffer(b64decode(value["packed"]), "<i2")
    return np.where(counts == -32768, np.nan, counts * value["step"])


class Page:
    def __init__(self, diagnosis, path, assets):
        earthfault.write_report(diagnosis, path, assets=assets)
        self.html = path.read_text(encoding="utf-8")
        blocks = re.findall(r'<script type="application/json"[^>]*>(.*?)</script>', self.html)
        *self.figures, self.data = (json.loads(block, object_hook=_unpacked) for block in blocks)
        bare = re.sub(r"<(script|style).*?</\1>", "", self.html, flags=re.S)
        self.text = " ".join(unescape(re.sub(r"<[^>]*>", " ", bare)).split())
        at, times = self.data["knots"]
        self.time_s = np.interp(np.arange(at[-1] + 1), at, times)

    def lane(self, name):
        traces = (trace for figure in self.figures for trace in figure["data"] if "meta" in trace)
        return self.data["signals"][next(t["meta"] for t in traces if t["name"] == name)]["values"]

    def traces(self, axis_title):
        """Of the first figure whose horizontal axis is so named."""
        for figure in self.figures:
            if figure["layout"]["xaxis"].get("title", {}).get("text", "").startswith(axis_title):
                return {trace["name"]: trace for trace in figure["data"]}


def awkward_record():
    record = renamed(lumped_record(), ["Ua", "Ub", "Uc", "3U0", *(f"{name} 3I0" for name in AWKWARD)])
    status = np.array([record.time_s > 0.2])
    return replace(record, station=AWKWARD[0], device=AWKWARD[1], status_names=AWKWARD[1:2], status=status)


def long_record(feeders=24, rate_hz=3200):
    """60 s: a fault on L2 from 40.1032 s, tripped at 40.35 s, and a lone 3 A spike on L4 at 10 s."""
    network = {"amps": [1 + k % 5 for k in range(feeders)], "rate_hz": rate_hz, "noise": 0}
    fault = lumped_record(ohms=400, clear_s=0.4, length_s=2, **network)
    cycle = lumped_record(ohms=None, length_s=0.02, **network).analog
    analog = np.hstack([np.tile(cycle, 2000), fault.analog, np.tile(cycle, 900)], dtype=np.float32)
    noise = np.random.default_rng(0).standard_normal(analog.shape, np.float32)
    analog += noise * np.array([2] * 4 + [0.01] * feeders, np.float32)[:, None]
    analog[7, 10 * rate_hz] = 3
    time_s = np.arange(analog.shape[1]) / rate_hz
    status = np.array([(time_s >= 40.35) & (time_s < 40.5), time_s < 0])
    return replace(fault, analog=analog, time_s=time_s, status_names=("Trip", "Spare"), status=status)
