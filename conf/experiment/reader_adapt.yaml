# @package _global_
# The bundled reader, taught data.images= with no labels, or with some in data.labels=. For a CPU.
defaults:
  - reader_finetune
  - override /data: reader_photos
  - _self_

trainer:
  max_epochs: 8
