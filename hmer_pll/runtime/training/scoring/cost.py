"""What a model costs, as papers report it."""

from typing import Any

import torch
from lightning import LightningModule
from torch.utils.flop_counter import FlopCounterMode, sdpa_flop_count

from hmer_pll.core.data.datamodule import ExperimentData
from hmer_pll.core.method import Method


def _attention(query: Any, key: Any, value: Any, *_: Any, **__: Any) -> int:
    return sdpa_flop_count(query, key, value)


def measure_cost(method: Method, data: ExperimentData) -> dict[str, int]:
    """Count the parameters, and the FLOPs of convolutions and products on a median batch."""
    cost = {"parameters": sum(parameter.numel() for parameter in method.network.parameters())}
    splits = [*data.test_sets, *data.watched]
    if not splits or type(method).predict_step is LightningModule.predict_step:
        return cost
    loader = data.evaluation_loader(splits[0])
    batch = loader.batches[loader.sampler.entries[(len(loader.sampler) - 1) // 2]]
    on_cpu = {torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: _attention}
    with torch.no_grad(), FlopCounterMode(display=False, custom_mapping=on_cpu) as counter:
        method.eval().cpu().predict_step(batch, 0)
    return cost | {"flops_per_image": counter.get_total_flops() // len(batch.names)}
