_target_: hmer_pll.pll.data.candidates.Hierarchical
partial_rate: ${partial_rate}
