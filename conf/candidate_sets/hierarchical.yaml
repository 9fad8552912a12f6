_target_: hmer_pll.pll.data.candidates.Hierarchical
partial_rate: ${partial_rate}
miss_rate: 0.0  # the share of sets that lack the true class
