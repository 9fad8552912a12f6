# @package _global_
# A small CAN on all of CROHME, with candidate sets drawn from look-alike symbols.
defaults:
  - can_crohme_small
  - override /augmentation: handwriting_pasted
  - override /candidate_sets: look_alikes
  - _self_

partial_rate: 0.7
recipe:
  muon_lr: 5.0e-3
  counting_kernel: 3
  zooms: [1.0]
data:
  batch_size: 20
  scale: 0.42
