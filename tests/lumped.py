"""Records from the lumped zero-sequence circuit, solved exactly, with no code of the product."""

from dataclasses import replace

import numpy as np
from scipy.linalg import expm

from earthfault import Channel, Recording

PEAK_V = 10_000 * np.sqrt(2 / 3)
FEEDER_AMPS = (4.0, 9.0, 6.0, 12.0)


def lumped_record(
    ohms=1000.0, feeder=1, phase=0, earthing="coil", onset_s=0.1032, clear_s=None, length_s=0.4, rate_hz=6400,
    hz=50.0, amps=FEEDER_AMPS, noise=2e-4, seed=0, load_a=None,
):  # fmt: skip
    """Channels Ua, Ub, Uc, 3U0 and `L<n> 3I0`. `feeder=None` is a bus fault, `ohms=None` no fault."""
    omega = 2 * np.pi * hz
    farads = np.array(amps) * np.sqrt(2) / PEAK_V / omega
    total = farads.sum() + 1e-8
    siemens = omega * total * {"coil": 0.04, "isolated": 0.005, "resistor": 8}[earthing]
    per_henry = 1.08 * omega**2 * total if earthing == "coil" else 0
    angles = -2 * np.pi / 3 * np.arange(3)
    emf = PEAK_V * np.stack([np.cos(angles), -np.sin(angles)], axis=1)

    def system(fault):
        """For the states u0, the coil's current, and the source's cosine and sine."""
        return np.array([
            [-(siemens + fault) / total, -1 / total, *(-fault * emf[phase] / total)],
            [per_henry, 0, 0, 0], [0, 0, 0, -omega], [0, 0, omega, 0],
        ])  # fmt: skip

    time_s = np.arange(round(length_s * rate_hz)) / rate_hz
    is_on = (time_s >= onset_s) & (time_s < (clear_s or np.inf)) & (ohms is not None)
    fault = 1 / ohms if ohms else 0
    steps = [expm(system(0) / rate_hz), expm(system(fault) / rate_hz)]
    states = np.empty((len(time_s), 4))
    state = np.array([0, 0, 1.0, 0])
    for n, on in enumerate(is_on):
        states[n], state = state, steps[int(on)] @ state
    u0 = states[:, 0]
    phases = emf @ states[:, 2:].T + u0
    slope = np.where(is_on, states @ system(fault)[0], states @ system(0)[0])
    residuals = np.outer(farads, slope)
    fault_current = is_on * fault * phases[phase]
    if feeder is not None and len(amps):
        residuals[feeder] += fault_current
    rng = np.random.default_rng(seed)
    voltages = np.vstack([phases, 3 * u0]) + noise * PEAK_V * rng.normal(size=(4, len(u0)))
    channels = [Channel(name, "V") for name in ("Ua", "Ub", "Uc", "3U0")]
    if load_a is None:
        channels += [Channel(f"L{n + 1} 3I0", "A") for n in range(len(amps))]
        currents = residuals
    else:
        channels += [Channel(f"L{n + 1} I{p}", "A") for n in range(len(amps)) for p in "abc"]
        currents = np.outer(farads, slope)[:, None] / 3 + load_a * (phases - u0) / PEAK_V
        if feeder is not None:
            currents[feeder, phase] += fault_current
        currents = currents.reshape(-1, len(u0))
    currents = currents + 50 * noise * rng.normal(size=currents.shape)
    return Recording(tuple(channels), np.vstack([voltages, currents]), time_s)


def scaled(recording, **gains_by_row):
    """`scaled(record, r3=-1)` turns row 3 round."""
    analog = recording.analog.copy()
    for row, gain in gains_by_row.items():
        analog[int(row[1:])] *= gain
    return replace(recording, analog=analog)


def only(recording, rows):
    rows = list(rows)
    return replace(
        recording, channels=tuple(recording.channels[r] for r in rows), analog=recording.analog[rows]
    )


def renamed(recording, names):
    channels = tuple(
        replace(channel, name=name) for channel, name in zip(recording.channels, names, strict=True)
    )
    return replace(recording, channels=channels)


def samples(recording, index):
    time_s = recording.time_s[index]
    return replace(recording, analog=recording.analog[:, index], time_s=time_s - time_s[:1])


def codes(diagnosis):
    return {finding.code for finding in diagnosis.findings}
