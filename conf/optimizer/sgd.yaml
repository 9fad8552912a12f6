_target_: torch.optim.SGD
lr: ${oc.select:recipe.sgd_lr,0.05}
momentum: 0.9
weight_decay: ${oc.select:recipe.sgd_weight_decay,1.0e-3}
