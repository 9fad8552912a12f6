defaults: [none, _self_]

_target_: hmer_pll.runtime.training.loggers.Wandb
project: hmer_pll
entity: null
mode: auto  # online where a key is set, else offline
examples: false  # true sends pictures, names and labels of your own data too
