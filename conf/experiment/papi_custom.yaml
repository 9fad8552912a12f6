# @package _global_
# PaPi on data.images= and data.candidates=, as papi_cifar10_small but with no mirror or jitter.
defaults:
  - papi_cifar10_small
  - override /data: image_files
  - override /augmentation: shift_cutout
  - _self_

partial_rate: null
