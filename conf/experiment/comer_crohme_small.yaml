# @package _global_
# A small CoMER on the data of can_crohme_strokes_short. 80 minutes on one core with bf16.
defaults:
  - can_crohme_strokes_short
  - override /model: comer
  - _self_

recipe:
  muon_lr: 3.0e-3
trainer:
  max_epochs: 16
