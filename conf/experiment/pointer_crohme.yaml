# @package _global_
# The bundled reader's design, on CROHME alone. 80 minutes on one core with bf16.
defaults:
  - reader
  - override /data: crohme_strokes
  - _self_

data:
  batch_size: 32
  epoch_batches: 300
trainer:
  max_epochs: 27
