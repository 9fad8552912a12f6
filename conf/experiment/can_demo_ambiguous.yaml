# @package _global_
# can_demo, with candidate sets drawn from look-alike symbols.
defaults:
  - can_demo
  - override /candidate_sets: look_alikes
  - _self_

partial_rate: 0.7
