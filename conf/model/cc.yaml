_target_: hmer_pll.pll.methods.cc.ClassifierConsistent
