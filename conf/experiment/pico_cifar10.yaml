# @package _global_
# PiCO on CIFAR-10, with its paper's sizes and recipe. For a GPU.
defaults:
  - papi_cifar10
  - override /augmentation: pico
  - override /model: pico
  - _self_

recipe:
  sgd_lr: 0.01
trainer:
  max_epochs: 800
