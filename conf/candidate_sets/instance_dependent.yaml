_target_: hmer_pll.pll.data.candidates.InstanceDependent
partial_rate: ${partial_rate}
classifier: null  # one of our checkpoints, trained on the same classes
trust: ${trust}
