# Both views are weak, each drawn for itself. The baselines use the first alone.
_target_: hmer_pll.pll.data.views.Views
weak: &weak
  _target_: hmer_pll.pll.data.views.View
  flip: true
  pad: 4  # by reflection, before a random crop; on images larger than 32, it and cutout grow too
  least_area: 1.0  # below 1, a part with at least this share of the area is scaled to the whole
  autoaugment: false  # true for torchvision's CIFAR-10 policy; or svhn, or imagenet
  randaugment: 0  # this many operations, of random strength
  jitter: 0.0  # brightness, contrast and saturation change by up to this share
  hue: 0.0  # hues turn by up to this share of the circle
  jitter_rate: 1.0  # how often those two happen
  grey_rate: 0.0
  cutout: 0  # the side of a black square
  cutout_varies: false  # then that is its largest side
strong: *weak
