# @package _global_
# can_crohme_small, with candidate sets drawn from look-alike symbols.
defaults:
  - can_crohme_small
  - override /candidate_sets: look_alikes
  - _self_

partial_rate: 0.7
