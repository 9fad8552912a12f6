# An exponential moving average of the weights is validated, saved and scored in their place.
ema:
  _target_: lightning.pytorch.callbacks.EMAWeightAveraging
  decay: 0.99
