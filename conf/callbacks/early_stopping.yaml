early_stopping:
  _target_: lightning.pytorch.callbacks.EarlyStopping
  monitor: auto  # the metric that picks best.ckpt, or one such as val/wer or train/loss
  mode: max
  patience: 5  # epochs
  min_delta: 0.0
