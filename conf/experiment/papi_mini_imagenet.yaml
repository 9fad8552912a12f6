# @package _global_
# PaPi on Mini-ImageNet, with the paper's sizes and recipe. For a GPU.
defaults:
  - papi_cifar10
  - override /data: mini_imagenet
  - _self_

partial_rate: 0.1
recipe:
  temperature: 0.1
  mixup: 5.0
  sgd_lr: 0.03
  sgd_weight_decay: 1.0e-4
augmentation:
  strong:
    autoaugment: imagenet
data:
  batch_size: 64
