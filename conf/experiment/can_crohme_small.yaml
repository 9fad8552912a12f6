# @package _global_
# A small CAN on all of CROHME. About 50 minutes on one core with bf16.
defaults:
  - override /data: crohme
  - override /augmentation: handwriting_reduced
  - override /model: can
  - override /network: formula_small
  - override /optimizer: muon
  - override /scheduler: linear

recipe:
  muon_lr: 6.0e-3
  poisson_counts: true
  counting_weight: 5.0
  counting_kernel: 1
  token_noise: 0.3
  frozen_norm: 0.25
  zooms: [1.0, 1.25]
  transformer_width: 128
  transformer_heads: 4
  transformer_feedforward: 384
  transformer_dropout: 0.1
  refinement_channels: 16
data:
  batch_size: 28
  scale: 0.5
  pad_multiple: 8
trainer:
  max_epochs: 36
  gradient_clip_val: 5.0
