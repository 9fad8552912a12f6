# @package _global_
# CoMER on CROHME, with the paper's sizes and recipe. For a GPU.
defaults:
  - override /data: crohme
  - override /augmentation: scaling
  - override /model: comer
  - override /network: densenet_normed
  - override /optimizer: sgd
  - override /scheduler: plateau

smaller_experiments: [comer_crohme_small]
recipe:
  sgd_lr: 0.08
  sgd_weight_decay: 1.0e-4
data:
  batch_size: 32  # the paper has 8 images and 320,000 pixels on each of four GPUs
  max_batch_pixels: 1280000
scheduler:
  monitor: val/exprate
  mode: max
  factor: 0.25
  patience: 10  # measurements, of which there is one every second epoch
  frequency: 2
trainer:
  max_epochs: 300
  check_val_every_n_epoch: 2
