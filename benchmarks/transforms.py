"""The transforms and the hybrid CNN against their peers, side by side on one core.

Run `python benchmarks/transforms.py`. It needs the dev extra, and pyewt and ewtpy. It counts CPU time,
which Windows does too coarsely.
"""

import os

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

import time  # noqa: E402

import ewtpy  # noqa: E402
import numpy as np  # noqa: E402
import pyewt  # noqa: E402
import pywt  # noqa: E402
import torch  # noqa: E402
from matplotlib.backends.backend_agg import FigureCanvasAgg  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402
from scipy.signal import find_peaks  # noqa: E402
from scipy.stats import kurtosis  # noqa: E402

from earthfault.methods.hybrid.method import HybridCnn  # noqa: E402
from earthfault.training.hybrid.networks import network_of  # noqa: E402
from earthfault.transforms.cwt import Fbsp, cwt  # noqa: E402
from earthfault.transforms.ewt import ewt, noise_modes  # noqa: E402
from earthfault.transforms.sdp import dot_coordinates, strongest_modes  # noqa: E402

SCALES = Fbsp().scales(np.geomspace(3000, 125, 64), 12800)
PYEWT = pyewt.Default_Params() | {"N": 6, "detect": "locmax"}
ROUNDS = 7


def arcs(count):
    rng = np.random.default_rng(0)
    drive = np.sin(2 * np.pi * np.arange(1280) / 256 + rng.uniform(0, 7, (count, 1)))
    current = (np.maximum(drive - 0.5, 0) + np.minimum(drive + 0.4, 0)) * (np.arange(1280) >= 256)
    return current + rng.normal(0, 0.01, current.shape)


def compare(job, signals, ours, peers):
    """The best of several rounds, taken in turns so that a busy machine slows both alike."""
    best = {}
    for _ in range(ROUNDS):
        for name, run in {"ours": ours, **peers}.items():
            for _ in range(3 if len(signals) == 1 else 1):
                began = time.process_time()
                run(signals)
                best[name] = min(best.get(name, np.inf), 1e3 * (time.process_time() - began) / len(signals))
    own = best.pop("ours")
    peer = min(best, key=best.get)
    print(f"| {job} | {len(signals)} | {own:.3f} | {peer} | {best[peer]:.2f} | {best[peer] / own:.1f} |")


class LibraryChain:
    """Waveform to probability from PyWavelets, ewtpy, matplotlib and eager torch in float32.

    It reuses its figures. `split` makes the six modes of one signal.
    """

    def __init__(self, method, split):
        self.split = split
        self.network, size = network_of(method.model), method.imaging.size
        self.canvases = [FigureCanvasAgg(Figure(figsize=(1, 1), dpi=size)) for _ in range(2)]
        spectrum, pattern = (canvas.figure.add_axes((0, 0, 1, 1)) for canvas in self.canvases)
        self.image = spectrum.imshow(np.eye(64, 1280), aspect="auto", cmap="gray")
        self.dots = pattern.plot([], [], "k,")[0]
        pattern.set(xlim=(-1, 1), ylim=(-1, 1))
        spectrum.set_axis_off()
        pattern.set_axis_off()

    def __call__(self, signals):
        pictures = []
        for x, spectrum in zip(signals, pywt_cwt(signals).swapaxes(0, 1), strict=True):
            self.image.set_data(np.sqrt(np.abs(spectrum) / np.abs(spectrum).max()))
            radius, angles = dot_coordinates(self.split(x))
            self.dots.set_data(*((radius[:, None] * turn(angles)).ravel() for turn in (np.cos, np.sin)))
            for canvas in self.canvases:
                canvas.draw()
            pictures.append([np.array(canvas.buffer_rgba())[..., 0] for canvas in self.canvases])
        with torch.inference_mode():
            return self.network(*torch.tensor(np.array(pictures)).float().unbind(1)).sigmoid()


def plain_modes(x):
    return ewtpy.EWT1D(x, N=6)[0].T


def modified_modes(x):
    """The modified EWT on ewtpy's filter bank, which is built again for each step of the search."""
    spectrum = np.fft.fft(x)
    size = np.abs(spectrum[: len(x) // 2])
    found = find_peaks(size)[0]
    peaks = np.sort([0, *found[np.argsort(-size[found])[:5]]]) * 2 * np.pi / len(x)
    divisors, reach = np.ones(6), np.diff(peaks) / 2
    for divisor in (2, 3, 4, None):
        edges = np.unique(np.round([peaks[:-1] + reach / divisors[:-1], peaks[1:] - reach / divisors[1:]], 9))
        modes = np.fft.ifft(ewtpy.EWT_Meyer_FilterBank(edges, len(x)).T ** 2 * spectrum).real
        is_peaky = kurtosis(modes[np.searchsorted(edges, peaks)], axis=1, fisher=False) > 3
        if divisor is None or not is_peaky.any():
            break
        divisors[is_peaky] = divisor
    return strongest_modes(modes * ~noise_modes(modes)[:, None])


def pywt_cwt(signals):
    return pywt.cwt(signals, SCALES, "fbsp2-1-1", method="fft")[0]


def main():
    torch.set_num_threads(1)
    method = HybridCnn()
    splitters = {
        "pyewt": lambda signals: [pyewt.ewt1d(x, PYEWT) for x in signals],
        "ewtpy": lambda signals: [ewtpy.EWT1D(x, N=6) for x in signals],
    }
    print("| Job | Batch | Ours, ms a signal | Fastest peer | Its ms | Ratio |\n|---|---|---|---|---|---|")
    for count in (1, 50):
        signals = arcs(count)
        for kind in ("float64", "float32"):
            compare(f"CWT, {kind}", signals.astype(kind), lambda x: cwt(x, SCALES), {"PyWavelets": pywt_cwt})
        compare("EWT", signals, ewt, splitters)
        for peer, split in (("the same chain", modified_modes), ("with the plain EWT", plain_modes)):
            compare(
                "Waveform to probability", signals, method.probabilities, {peer: LibraryChain(method, split)}
            )


if __name__ == "__main__":
    main()
