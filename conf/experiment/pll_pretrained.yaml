# @package _global_
# PRODEN on a frozen encoder's features of data.images=, or of data=cifar100.
defaults:
  - pll_features
  - override /data: image_files
  - override /encoder: frozen
  - override /network: linear
  - _self_

recipe:
  image_size: 98
  adamw_lr: 3.0e-3
data:
  val_fraction: 0.05
trainer:
  max_epochs: 20
