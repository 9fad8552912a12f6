# @package _global_
# PiCO on CIFAR-100, with its paper's sizes and recipe. For a GPU.
defaults:
  - pico_cifar10
  - override /data: cifar100
  - _self_

partial_rate: 0.05
