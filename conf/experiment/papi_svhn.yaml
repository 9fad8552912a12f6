# @package _global_
# PaPi on SVHN, with the paper's sizes and recipe. For a GPU.
defaults:
  - papi_cifar10
  - override /data: svhn
  - _self_

recipe:
  mixup: 0.05
  sgd_lr: 0.07
augmentation:
  weak: {flip: false, pad: 0}
  strong: {flip: false, pad: 0, autoaugment: svhn, cutout: 20}
