_target_: hmer_pll.core.schedules.Linear
warmup_epochs: 0.5
floor: 0.0  # the last factor on the learning rate
per_epoch: false
