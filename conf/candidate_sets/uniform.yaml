_target_: hmer_pll.pll.data.candidates.Uniform
partial_rate: ${partial_rate}
