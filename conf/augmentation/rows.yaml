# For rows of numbers. Noise is normal, in units of each feature's standard deviation.
_target_: hmer_pll.pll.data.views.RowViews
noise: 0.0  # of the weak view
strong_noise: 0.2
dropped: 0.2  # the share of the strong view's features that are replaced by their mean
