_target_: hmer_pll.pll.data.candidates.InstanceDependent
partial_rate: ${partial_rate}
miss_rate: 0.0  # the share of sets that lack the true class
classifier: null  # one of our checkpoints, trained on the same classes
trust: ${trust}
