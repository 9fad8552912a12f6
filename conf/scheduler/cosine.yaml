_target_: hmer_pll.core.schedules.Cosine
warmup_epochs: 1.0
floor: 0.0  # the last factor on the learning rate
per_epoch: false
