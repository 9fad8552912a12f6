# @package _global_
# The bundled reader, on synthetic formulas: see docs/reader.md. Hours on a CPU.
defaults:
  - override /data: synthesis
  - override /model: pointer
  - override /network: pointer
  - override /optimizer: muon
  - override /scheduler: linear

select_on: last  # the stream never repeats, so there is nothing to overfit
optimizer:
  lr: 3.0e-3
  momentum: 0.92
  weight_decay: 0.1
trainer:
  max_epochs: 32
  gradient_clip_val: 2.0
