_target_: hmer_pll.hmer.data.augmentation.Augmentation
