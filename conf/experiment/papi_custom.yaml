# @package _global_
# PaPi on data.images= and data.candidates=, as papi_cifar10_small but with no mirror or jitter.
defaults:
  - papi_cifar10_small
  - override /data: image_files
  - override /augmentation: shift_cutout
  - _self_

partial_rate: null
recipe:
  target_momentum: auto
trainer:
  max_epochs: auto  # 80 for up to 9,500 images, and fewer for more, down to 16
