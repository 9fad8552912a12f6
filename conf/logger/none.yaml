_target_: hmer_pll.runtime.tracking.Tracker
