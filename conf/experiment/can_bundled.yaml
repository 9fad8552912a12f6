# @package _global_
# The model that ships with the package: see docs/model_card.md.
defaults:
  - can_crohme_small
  - override /network: formula_two_way
  - _self_

recipe:
  token_noise: 0.2
  muon_lr: 6.0e-3
  zooms: [1.2, 1.0, 1.3, 1.1]
augmentation:
  zoom: [0.75, 1.25]
  shear: 15.0
  rotation: 3.0
  paste: 0.3
  wobble: 2.5
data:
  batch_size: 48
trainer:
  max_epochs: 44
