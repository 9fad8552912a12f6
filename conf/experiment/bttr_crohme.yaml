# @package _global_
# CoMER's baseline: comer_crohme with no attention refinement. For a GPU.
defaults:
  - comer_crohme
  - override /model: bttr
  - _self_

smaller_experiments: [comer_crohme_small model=bttr trainer.max_epochs=30]
