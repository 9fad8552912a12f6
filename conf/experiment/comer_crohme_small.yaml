# @package _global_
# A small CoMER, with the data and the encoder of can_crohme_strokes. Hours on a CPU.
defaults:
  - can_crohme_strokes
  - override /model: comer
  - _self_

recipe:
  muon_lr: 3.0e-3
trainer:
  max_epochs: 16
