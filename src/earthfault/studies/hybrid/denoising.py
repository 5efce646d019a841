"""How much noise the modified EWT removes, beside the plain one."""

import numpy as np

from earthfault.core.arrays import Floats
from earthfault.training.hybrid.currents import Currents
from earthfault.transforms.ewt import ewt, modified_ewt, noise_modes

RATIOS_DB = (0, 5, 10, 20, 30)
_MOST_CURRENTS = 100


def denoised_ratios(clean: Currents) -> dict[str, list[float]]:
    """For each way of denoising, the median signal-to-noise ratio in dB after it, at each of `RATIOS_DB`."""
    clean, ratios = clean[:_MOST_CURRENTS], dict[str, list[float]]()
    for snr_db in RATIOS_DB:
        noisy = clean.noisy(snr_db, seed=snr_db).waves
        modes = ewt(noisy).modes
        outputs: dict[str, Floats] = {
            "Modified EWT": modified_ewt(noisy).denoised,
            "Plain EWT, same entropy rule": (modes * ~noise_modes(modes)[..., None]).sum(axis=1),
            "Plain EWT, top band dropped": modes[:, :-1].sum(axis=1),
        }
        for name, output in outputs.items():
            ratio = np.linalg.norm(clean.waves, axis=1) / np.linalg.norm(output - clean.waves, axis=1)
            ratios.setdefault(name, []).append(round(float(np.median(20 * np.log10(ratio))), 1))
    return ratios
