# @package _global_
# PRODEN on rows of numbers: data.features=FILE. Seconds on a CPU.
defaults:
  - override /data: feature_files
  - override /candidate_sets: uniform
  - override /augmentation: rows
  - override /model: proden
  - override /network: mlp
  - override /optimizer: adamw
  - override /scheduler: linear

select_on: last
recipe:
  adamw_lr: 1.0e-2
  proden_momentum: 0.5
  target_momentum: [0.5, 0.5]
  queue_length: 1024
  key_momentum: 0.99
trainer:
  max_epochs: 100
  precision: 32-true
