_target_: hmer_pll.core.muon.Muon
lr: 6.0e-3
momentum: 0.95
weight_decay: 0.05
