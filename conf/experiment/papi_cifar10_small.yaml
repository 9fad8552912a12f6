# @package _global_
# A small PaPi on all of CIFAR-10. Half an hour on one core with bf16.
defaults:
  - override /data: cifar10
  - override /candidate_sets: uniform
  - override /augmentation: weak_jitter
  - override /model: papi
  - override /network: image_small
  - override /optimizer: muon
  - override /scheduler: linear

partial_rate: 0.5
recipe:
  muon_lr: 8.0e-3
  target_momentum: [0.2, 0.1]
  alignment_warmup: 2.0
data:
  batch_size: 128
trainer:
  max_epochs: 16
