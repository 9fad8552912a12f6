_target_: hmer_pll.runtime.training.tracking.Tracker
