# @package _global_
# PaPi on CIFAR-10, with the paper's sizes and recipe. For a GPU.
defaults:
  - override /data: cifar10
  - override /candidate_sets: uniform
  - override /augmentation: weak_strong
  - override /model: papi
  - override /network: resnet18
  - override /optimizer: sgd
  - override /scheduler: cosine_by_epoch

smaller_experiments: [papi_cifar10_small, papi_demo]
partial_rate: 0.5
trainer:
  max_epochs: 500
  benchmark: true  # cuDNN tries its algorithms once for each shape
