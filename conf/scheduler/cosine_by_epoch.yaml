defaults: [cosine, _self_]

warmup_epochs: 0.0
floor: 1.0e-3
per_epoch: true
