# @package _global_
# The paper's baseline: can_crohme with neither counting nor the position term. For a GPU.
defaults:
  - can_crohme
  - override /model: dwap
