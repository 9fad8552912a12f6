# @package _global_
# A small PaPi on 3,000 images of CIFAR-10, for many epochs. Seven minutes on one core with bf16.
defaults:
  - papi_cifar10_small
  - override /augmentation: pico
  - _self_

select_on: last  # 200 validation images cannot tell the last epochs apart
recipe:  # docs/results.md says how each method's settings were chosen
  target_momentum: [0.7, 0.5]
  alignment_warmup: 16.0
  pico_momentum: [0.9, 0.8]
  key_momentum: 0.99
  queue_length: 1024
data:
  train_size: 3200
  val_fraction: 0.0625
trainer:
  max_epochs: 80
  check_val_every_n_epoch: 20  # the test split is three times the training set
