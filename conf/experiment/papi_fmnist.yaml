# @package _global_
# PaPi on Fashion-MNIST, with the paper's sizes and recipe. For a GPU.
defaults:
  - papi_cifar10
  - override /data: fashion_mnist
  - _self_

recipe:
  temperature: 1.0
  mixup: 5.0
augmentation:
  strong:
    autoaugment: false
