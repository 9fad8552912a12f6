# @package _global_
# PaPi on CIFAR-100, with the paper's sizes and recipe. For a GPU.
defaults:
  - papi_cifar10
  - override /data: cifar100
  - _self_

partial_rate: 0.1
recipe:
  sgd_lr: 0.1
