# PiCO's views.
defaults: [weak, _self_]

weak:
  pad: 0
  least_area: 0.2
  jitter: 0.4
  hue: 0.1
  jitter_rate: 0.8
  grey_rate: 0.2
strong:
  pad: 0
  least_area: 0.2
  randaugment: 3
  cutout: 16
  cutout_varies: true
