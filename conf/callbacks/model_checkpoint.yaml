# More checkpoints than best.ckpt and last.ckpt, in checkpoints/model_checkpoint/.
model_checkpoint:
  _target_: lightning.pytorch.callbacks.ModelCheckpoint
  every_n_epochs: 1
  save_top_k: -1  # all of them
