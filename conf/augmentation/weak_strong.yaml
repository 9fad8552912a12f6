# The paper's views.
defaults: [weak, _self_]

strong:
  autoaugment: true
  cutout: 16
