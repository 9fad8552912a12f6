# @package _global_
# papi_cifar100 with candidates from the image's coarse class alone. For a GPU.
defaults:
  - papi_cifar100
  - override /candidate_sets: hierarchical
  - _self_

partial_rate: 0.5
