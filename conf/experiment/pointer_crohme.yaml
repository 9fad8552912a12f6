# @package _global_
# The bundled reader's design, on the data of can_crohme_strokes: CROHME alone. Hours on a CPU.
defaults:
  - reader
  - override /data: crohme_strokes
  - _self_

data:
  batch_size: 32
  epoch_batches: 300
trainer:
  max_epochs: 27
