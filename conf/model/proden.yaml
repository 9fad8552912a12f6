_target_: hmer_pll.pll.methods.proden.Proden
target_momentum: ${oc.select:recipe.proden_momentum,0.0}  # the share of its old target that a sample keeps
