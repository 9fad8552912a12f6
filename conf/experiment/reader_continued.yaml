# @package _global_
# The bundled reader, trained on with every source. Ten hours on a core.
defaults:
  - reader
  - _self_

init_from: bundled
seed: 5  # the bundled weights have seen the formulas of seeds 0 to 4
data:
  sources: [crohme, unipen, detexify, grammar, typeset, fonts]
  epoch_batches: 200
optimizer:
  lr: 1.8e-3
trainer:
  accumulate_grad_batches: 2
  max_epochs: 80
