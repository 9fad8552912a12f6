# Any scheduler of PyTorch's is named like this one.
_target_: torch.optim.lr_scheduler.StepLR
step_size: 10
gamma: 0.1
interval: epoch  # or step
