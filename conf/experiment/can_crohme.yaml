# @package _global_
# CAN on CROHME, with the paper's sizes and recipe. For a GPU.
defaults:
  - override /data: crohme
  - override /augmentation: none
  - override /model: can
  - override /network: densenet
  - override /optimizer: adadelta
  - override /scheduler: cosine

smaller_experiments: [can_crohme_strokes, can_crohme_small, can_demo]
trainer:
  max_epochs: 240
  gradient_clip_val: 100.0
