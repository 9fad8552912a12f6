# @package _global_
# A small PaPi on a fifth of CIFAR-10. A few minutes on a CPU.
defaults: [papi_cifar10_small, _self_]

partial_rate: 0.3
data:
  train_size: 10000
  test_size: 2000
fallback_data:
  _target_: hmer_pll.pll.data.drawn.DrawnLetters
trainer:
  max_epochs: 8
