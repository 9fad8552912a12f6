_target_: hmer_pll.pll.methods.cavl.Cavl
