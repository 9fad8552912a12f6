# The paper's strong view as both views. The baselines, which use the first alone, then get it too.
defaults: [weak_strong, _self_]

weak:
  autoaugment: true
  cutout: 16
