# @package _global_
# The bundled reader, taught data.images= with no labels, or with some in data.labels=. For a CPU.
defaults:
  - reader_finetune
  - override /data: reader_photos
  - _self_

augmentation:  # what the teacher reads plainly, the model must read distorted
  zoom: [0.68, 1.15]
  stretch: 1.45
  rotation: 3.0
  shear: 22.0
  stroke: 0.3
  wobble: 2.3
trainer:
  max_epochs: 6
