# @package _global_
# A small CAN on all of CROHME. About an hour on two cores with bf16.
defaults:
  - override /data: crohme
  - override /augmentation: handwriting_pasted
  - override /model: can
  - override /network: formula_small
  - override /optimizer: muon
  - override /scheduler: linear

recipe:
  poisson_counts: true
  counting_weight: 5.0
  token_noise: 0.3
  frozen_norm: 0.25
data:
  batch_size: 20
  scale: 0.42
  pad_multiple: 8
trainer:
  max_epochs: 36
  gradient_clip_val: 5.0
