# @package _global_
# The bundled reader, trained on to read papers, words and more tokens. Ten hours on a core.
defaults:
  - reader
  - _self_

init_from: bundled
seed: 3  # the bundled weights have seen the formulas of seeds 0 to 2
data:
  sources: [crohme, unipen, detexify, grammar, typeset, fonts]
  epoch_batches: 200
optimizer:
  lr: 1.8e-3
trainer:
  accumulate_grad_batches: 2
  max_epochs: 80
