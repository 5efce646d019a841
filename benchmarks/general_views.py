"""Does the general model gain from the papers' images? Train it briefly with and without each of them."""

import argparse
from dataclasses import replace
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
from earthfault.training.general.train import RECIPE
from earthfault.training.loop import fit
from earthfault.transforms.ewt import modified_ewt
from earthfault.transforms.sdp import dot_pattern, strongest_modes

SIDE, VIEWS = 12, ("none", "time-frequency", "dots")


def with_dots(group):
    """Each feeder's dot pattern, of its slow view, joins its numbers."""
    currents = np.sinh(dataset.unpacked(group).inputs["place_waves"][:, :, 0, FAST:])
    modes = strongest_modes(modified_ewt(currents).clean_modes)
    images = np.log1p(dot_pattern(modes, SIDE)).reshape(*currents.shape[:2], -1) / 3
    facts = np.concatenate([group.inputs["place_facts"], images], axis=2, dtype=np.float16)
    return Examples({**group.inputs, "place_facts": facts}, group.targets)


def build(view):
    network = GeneralNetwork(has_spectra=view == "time-frequency")
    join, more = network.places.join, SIDE**2 * (view == "dots")
    network.places.join = torch.nn.Linear(join.in_features + more, join.out_features, bias=False)
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Where the simulated examples are kept.")
    parser.add_argument("--substations", type=int, default=2500)
    parser.add_argument("--iterations", type=int, default=250)
    parser.add_argument("--views", nargs="+", choices=VIEWS, default=VIEWS)
    options = parser.parse_args()
    shards = dataset.shards_of(PORTIONS, options.substations, 0, options.folder)
    plain = dataset.simulated_groups(shards, None, quietly)
    recipe = replace(
        RECIPE, weight_decay=0.1, iterations=options.iterations, validate_every=options.iterations
    )
    for name in options.views:
        groups = [with_dots(group) for group in plain] if name == "dots" else plain
        masks = [group.targets[:, dataset.SUBSTATION] % 4 == 0 for group in groups]
        training = [group[~mask] for group, mask in zip(groups, masks, strict=True)]
        held = [dataset.unpacked(group[mask]) for group, mask in zip(groups, masks, strict=True)]
        fitted = fit(
            partial(build, name),
            training,
            recipe,
            objective=GENERAL,
            validation=held,
            augment=lambda batch, _: dataset.unpacked(batch),
        )
        print(
            f"{name:15} loss {fitted.history.validation_loss[-1]:.4f}",
            scores(fitted.network, held),
            flush=True,
        )
