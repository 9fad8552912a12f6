# @package _global_
# The bundled reader, taught data.images= and data.labels=, new tokens included. For a CPU.
defaults:
  - override /data: reader_files
  - override /augmentation: handwriting
  - override /model: pointer
  - override /network: pointer
  - override /optimizer: muon
  - override /scheduler: linear

init_from: bundled
select_on: last  # a few dozen validation images cannot tell the last epochs apart
recipe:
  pointing_weight: 0.25  # the places are the model's own guesses
  cell_weight: 0.15
  token_noise: 0.1
augmentation:
  zoom: [0.82, 1.18]
  rotation: 2.5
  stroke: 0.12
  fit: 1.15
  wobble: 1.2
optimizer:
  lr: 1.2e-3
  momentum: 0.9
  weight_decay: 0.05
trainer:
  max_epochs: 14
  gradient_clip_val: 2.0
