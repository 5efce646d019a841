"""Does the general model gain from the papers' images? Train it briefly with and without each of them.

The images are drawn from each feeder's two views, and join that feeder's numbers.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import torch

from earthfault.methods.general.waves import FAST
from earthfault.training.examples import Examples, quietly
from earthfault.training.general import dataset
from earthfault.training.general.curriculum import PORTIONS
from earthfault.training.general.network import GeneralNetwork
from earthfault.training.general.objective import GENERAL, scores
from earthfault.training.loop import Recipe, fit
from earthfault.transforms.cwt import time_frequency_image
from earthfault.transforms.ewt import modified_ewt
from earthfault.transforms.sdp import dot_pattern, strongest_modes


def time_frequency(currents):
    fast = time_frequency_image(currents[:, :FAST], 64, 8, band=(2.5, 20))
    slow = time_frequency_image(currents[:, FAST:], 16, 8, band=(2.5, 5))
    return np.sqrt(np.hstack([fast, slow]))


def dots(currents):
    return np.log1p(dot_pattern(strongest_modes(modified_ewt(currents[:, FAST:]).clean_modes), 12)) / 3


def with_images(group, draw):
    waves, facts = dataset.unpacked(group).inputs["place_waves"], group.inputs["place_facts"]
    images = draw(np.sinh(waves[:, :, 0]).reshape(-1, waves.shape[-1])).reshape(*facts.shape[:2], -1)
    facts = np.concatenate([facts, images], axis=2, dtype=facts.dtype)
    return Examples({**group.inputs, "place_facts": facts}, group.targets)


def build(more):
    network = GeneralNetwork()
    join = network.places.join
    network.places.join = torch.nn.Linear(join.in_features + more, join.out_features, bias=False)
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Where the simulated examples are kept.")
    parser.add_argument("--substations", type=int, default=2500)
    parser.add_argument("--iterations", type=int, default=250)
    options = parser.parse_args()
    shards = dataset.shards_of(PORTIONS, options.substations, 0, options.folder)
    plain = dataset.simulated_groups(shards, None, quietly)
    recipe = Recipe(
        optimiser="muon",
        learning_rate=3e-3,
        momentum=0.95,
        weight_decay=0.1,
        batch_size=384,
        iterations=options.iterations,
        schedule="cosine",
        validate_every=options.iterations,
    )
    for name, draw in (("no image", None), ("time-frequency", time_frequency), ("dot pattern", dots)):
        groups = [with_images(group, draw) for group in plain] if draw else plain
        masks = [group.targets[:, dataset.SUBSTATION] % 4 == 0 for group in groups]
        training = [group[~mask] for group, mask in zip(groups, masks, strict=True)]
        held = [dataset.unpacked(group[mask]) for group, mask in zip(groups, masks, strict=True)]
        more = groups[0].inputs["place_facts"].shape[2] - plain[0].inputs["place_facts"].shape[2]
        fitted = fit(
            partial(build, more),
            training,
            recipe,
            objective=GENERAL,
            validation=held,
            augment=dataset.unpacked,
        )
        print(
            f"{name:15} loss {fitted.history.validation_loss[-1]:.4f}",
            scores(fitted.network, held),
            flush=True,
        )
