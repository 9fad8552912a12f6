_target_: torch.optim.AdamW
lr: ${oc.select:recipe.adamw_lr,2.0e-3}
weight_decay: 0.05
