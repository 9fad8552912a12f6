"""What the network has to say about a given reading of an image."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from hmer_pll.hmer.data.vocabulary import EOS
from hmer_pll.hmer.losses import count_targets
from hmer_pll.hmer.models.network import Encoded, FormulaNetwork, both_ways


class Evidence(NamedTuple):
    """Each is (readings)."""

    log_probability: Tensor  # the mean over the directions in which the decoder writes
    miscount: Tensor  # how far the reading's symbols are from the counting heads'; 0 without them


@torch.no_grad()
def rescore(
    network: FormulaNetwork, encoded: Encoded, readings: Sequence[Sequence[int]], counted: Tensor
) -> Evidence:
    """`encoded` has a row for each reading. `counted` is true for the tokens that leave ink."""
    rows = [torch.tensor([*ids, EOS]) for ids in readings]
    tokens = pad_sequence(rows, batch_first=True, padding_value=EOS).to(counted.device)
    lengths = tokens.new_tensor([len(row) for row in rows])
    miscount = torch.zeros(len(rows), device=tokens.device)
    if (counts := encoded.counts) is not None:  # half the Poisson deviance
        written, counts = count_targets(tokens, counted), counts + 1e-4
        miscount = (counts - written + written.xlogy(written / counts)).sum(dim=1)

    backwards = None
    if network.two_way:
        encoded, tokens, lengths, backwards = both_ways(encoded, tokens, lengths)
    logits = network.force(encoded, tokens, lengths, backwards).logits
    each = -F.cross_entropy(logits.transpose(1, 2), tokens, reduction="none")
    each = each.masked_fill(torch.arange(each.shape[1], device=each.device) >= lengths[:, None], 0)
    each = each.unflatten(0, (-1, len(rows)))
    return Evidence(each.sum(dim=2).mean(dim=0), miscount)
