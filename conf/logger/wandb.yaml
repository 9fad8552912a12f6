_target_: hmer_pll.runtime.training.tracking.WandbTracker
project: hmer_pll
entity: null
mode: auto  # online where a key is set, else offline
every_n_steps: 50
examples: false  # true sends pictures, names and labels of your own data too
