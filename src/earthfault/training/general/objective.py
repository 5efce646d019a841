"""What the general network is scored on, and the calibration of its probabilities."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from earthfault.methods.general.inputs import LEAST_OHMS_ERROR
from earthfault.methods.general.kinds import IS_FAULT, KINDS
from earthfault.training.examples import Examples, in_batches
from earthfault.training.general.dataset import LOG_CYCLES, LOG_OHMS, PHASE, PLACE, REVERSED
from earthfault.training.general.network import GeneralNetwork, Outputs
from earthfault.training.loop import Objective

_FIRST_FAULT = int(IS_FAULT.argmax())
_FACTORS = torch.linspace(0.4, 1.4, 51)
_FEWEST_TO_CALIBRATE = 1000
_BATCH = 512


def _is_fault(targets: Tensor) -> Tensor:
    return targets[:, _FIRST_FAULT : len(KINDS)].amax(dim=1)


def _fault_odds(kinds: Tensor) -> Tensor:
    return kinds[:, _FIRST_FAULT:].logsumexp(dim=1) - kinds[:, :_FIRST_FAULT].logsumexp(dim=1)


def _verdict_loss(kinds: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(
        _fault_odds(kinds), _is_fault(targets), reduction="sum"
    )


def _choice_loss(logits: Tensor, choices: Tensor) -> Tensor:
    return functional.cross_entropy(logits, choices.nan_to_num(-1).long(), ignore_index=-1, reduction="sum")


def _known(losses: Tensor, targets: Tensor) -> Tensor:
    return (losses * targets.isfinite()).sum()


def _loss(out: Outputs, targets: Tensor) -> Tensor:
    allowed = out.kinds - 1e4 * (1 - targets[:, : len(KINDS)])
    kind = (out.kinds.logsumexp(dim=1) - allowed.logsumexp(dim=1)).sum()
    flipped, ohms, cycles = targets[:, REVERSED:], targets[:, LOG_OHMS], targets[:, LOG_CYCLES]
    polarity = functional.binary_cross_entropy_with_logits(
        out.reversed_cts[:, :-1], flipped.nan_to_num(), reduction="none"
    )
    middle, log_error = out.log_ohms[torch.arange(len(targets)), targets[:, PLACE].nan_to_num().long()].T
    error = LEAST_OHMS_ERROR + log_error.exp()
    total = (
        _verdict_loss(out.kinds, targets)
        + _choice_loss(out.places, targets[:, PLACE])
        + 0.25 * (kind + _choice_loss(out.phases, targets[:, PHASE]) + _known(polarity, flipped))
        + 0.1 * _known((middle - ohms.nan_to_num()).abs() / error + (error / LEAST_OHMS_ERROR).log(), ohms)
        + 0.1 * _known((out.log_cycles[:, 0] - cycles.nan_to_num()).abs(), cycles)
    )
    return total / len(targets)


def _outcomes(out: Outputs, targets: Tensor) -> dict[str, Tensor]:
    is_fault, says_fault, place = _is_fault(targets) > 0, _fault_odds(out.kinds) > 0, targets[:, PLACE]
    is_misplaced = is_fault & says_fault & place.isfinite() & (out.places.argmax(dim=1) != place)
    return {
        "right": (is_fault == says_fault) & ~is_misplaced,
        "missed": is_fault & ~says_fault,
        "false_alarms": says_fault & ~is_fault,
        "wrong_feeders": is_misplaced,
    }


def _probabilities(out: Outputs) -> tuple[Tensor, ...]:
    choices = (logits.softmax(dim=1) for logits in (out.kinds, out.places, out.phases))
    return (*choices, out.reversed_cts.sigmoid(), out.log_ohms, out.log_cycles)


GENERAL = Objective(
    _loss, lambda out, targets: _outcomes(out, targets)["right"].float().mean(), _probabilities
)


def _assessed(network: GeneralNetwork, groups: Sequence[Examples]) -> list[tuple[Outputs, Tensor]]:
    with torch.no_grad():
        return [
            (network(*(torch.tensor(x).float() for x in batch.inputs.values())), torch.tensor(batch.targets))
            for batch in in_batches(groups, _BATCH)
        ]


def scores(network: GeneralNetwork, groups: Sequence[Examples]) -> dict[str, int]:
    """Of windows, each with the network's likeliest answer."""
    outcomes = [_outcomes(*pair) for pair in _assessed(network, groups)]
    counts = {name: sum(int(batch[name].sum()) for batch in outcomes) for name in outcomes[0]}
    return {"total": sum(map(len, groups)), **counts}


def calibrate(network: GeneralNetwork, groups: Sequence[Examples]) -> None:
    """Scale each choice's logits to the least loss on examples that were not trained on."""
    if sum(map(len, groups)) < _FEWEST_TO_CALIBRATE:
        return
    losses = torch.zeros(len(_FACTORS), 3)
    for out, targets in _assessed(network, groups):
        for row, factor in zip(losses, _FACTORS, strict=True):
            row[0] += _verdict_loss(out.kinds * factor, targets)
            row[1] += _choice_loss(out.places * factor, targets[:, PLACE])
            row[2] += _choice_loss(out.phases * factor, targets[:, PHASE])
    network.sharpness *= _FACTORS[losses.argmin(dim=0)]
