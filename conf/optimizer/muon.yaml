_target_: hmer_pll.core.muon.Muon
lr: ${oc.select:recipe.muon_lr,5.0e-3}
momentum: 0.85
weight_decay: 0.1
