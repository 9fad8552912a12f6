# @package _global_
# A small CAN on new formulas, set from CROHME's training strokes. 4.5 hours on one core with bf16.
defaults: [can_crohme_strokes_short, _self_]

recipe:
  muon_lr: 3.0e-3
  zooms: [1.0, 1.25]
data:
  batch_size: 30
  scale: 0.58
trainer:
  max_epochs: 72
