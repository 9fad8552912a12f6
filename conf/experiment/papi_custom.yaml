# @package _global_
# PaPi on data.images= and data.candidates=, with the recipe of papi_cifar10_small.
defaults:
  - papi_cifar10_small
  - override /data: image_files
  - _self_

partial_rate: null
