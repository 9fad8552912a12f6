from functools import partial

import pytest
import torch

from hmer_pll.pll.data.batch import TrainingBatch
from hmer_pll.pll.models.network import ImageNetwork
from hmer_pll.pll.models.plain import PlainEncoder


@pytest.fixture
def build():
    """A method on a tiny network, started on these candidate sets."""

    def build(cls, candidates, **settings):
        torch.manual_seed(0)
        samples, classes = candidates.shape
        spec = {"classes": [*map(str, range(classes))], "train_size": samples}
        spec |= {"mean": [0.5, 0.4, 0.3], "std": [0.2, 0.3, 0.4]}
        method = cls(spec, partial(ImageNetwork, encoder=partial(PlainEncoder, [8], 1)), **settings)
        method.start(candidates)
        return method

    return build


@pytest.fixture
def batch_of():
    def batch_of(candidates, index=None, labels=None):
        index = torch.arange(len(candidates)) if index is None else index
        weak, strong = torch.randint(256, (2, len(index), 8, 8, 3), dtype=torch.uint8)
        return TrainingBatch([], index, candidates[index], weak, strong, labels)

    return batch_of
