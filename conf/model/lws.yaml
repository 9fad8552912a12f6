_target_: hmer_pll.pll.methods.lws.LeveragedWeighted
leverage: 1.0  # β: the weight of the classes outside the candidate set
