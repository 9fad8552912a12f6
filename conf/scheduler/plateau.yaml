_target_: torch.optim.lr_scheduler.ReduceLROnPlateau
monitor: train/loss
mode: min
factor: 0.1
patience: 3  # epochs
