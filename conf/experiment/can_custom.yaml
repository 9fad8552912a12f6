# @package _global_
# CAN on data.images= and data.labels=, or on data.root=, with HME100K's recipe. For a GPU.
defaults:
  - can_crohme
  - override /data: formula_files
  - _self_

smaller_experiments: [can_crohme_small data=formula_files data.height=120]
recipe:
  decoder_dropout: 0.0
  adadelta_weight_decay: 2.0e-5
data:
  height: 120
trainer:
  max_epochs: 90
