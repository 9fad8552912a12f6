_target_: hmer_pll.pll.methods.bce.WeightedBce
leverage: 1.0  # β: the weight of the classes outside the candidate set
