# @package _global_
# CAN on HME100K, with the paper's sizes and recipe. For a GPU.
defaults:
  - can_custom
  - override /data: hme100k
  - _self_

smaller_experiments: [can_crohme_small data=hme100k data.height=120]
