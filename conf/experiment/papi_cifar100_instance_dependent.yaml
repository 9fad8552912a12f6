# @package _global_
# papi_cifar100 with candidates from candidate_sets.classifier=CHECKPOINT. For a GPU.
defaults:
  - papi_cifar100
  - override /candidate_sets: instance_dependent
  - _self_

partial_rate: 0.4
recipe:
  temperature: 1.0
  mixup: 5.0
trainer:
  max_epochs: 200
