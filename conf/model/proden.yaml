_target_: hmer_pll.pll.methods.proden.Proden
