# CoMER's.
_target_: hmer_pll.hmer.data.augmentation.Augmentation
zoom: [0.7, 1.4]
largest: [256, 1024]  # a larger image is scaled down to fit this height and width
