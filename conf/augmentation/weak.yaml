# Both views are weak, each drawn for itself. The baselines use the first alone.
_target_: hmer_pll.pll.data.views.Views
weak: &weak
  _target_: hmer_pll.pll.data.views.View
  flip: true
  pad: 4  # by reflection, before a random crop; on images larger than 32, it and cutout grow too
  autoaugment: false  # torchvision's CIFAR-10 policy
  jitter: 0.0  # brightness, contrast and saturation change by up to this share
  cutout: 0  # the side of a black square
strong: *weak
