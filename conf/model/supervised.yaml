_target_: hmer_pll.pll.methods.supervised.Supervised
