# It needs the extra `tensorboard`.
defaults: [none, _self_]

tensorboard:
  _target_: lightning.pytorch.loggers.TensorBoardLogger
  name: tensorboard
  version: ""  # so that a resume goes on with the same curves
  default_hp_metric: false
