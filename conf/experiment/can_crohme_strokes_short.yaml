# @package _global_
# can_crohme_strokes on smaller images, for comparing decoders. 80 minutes on one core with bf16.
defaults:
  - override /data: crohme_strokes
  - override /model: can
  - override /network: formula_deep
  - override /optimizer: muon
  - override /scheduler: linear

select_on: last  # the stream never repeats, so there is nothing to overfit
recipe:
  muon_lr: 4.0e-3
  poisson_counts: true
  counting_weight: 5.0
  token_noise: 0.1
  frozen_norm: 0.25
  transformer_width: 128
  transformer_heads: 4
  transformer_feedforward: 384
  transformer_dropout: 0.0
  refinement_channels: 16
data:
  batch_size: 20  # of a usual size; these are smaller, and a batch has about 24
  epoch_batches: 500
  scale: 0.44
trainer:
  max_epochs: 28
  gradient_clip_val: 5.0
