# A milder and cheaper strong view, for short runs.
defaults: [weak, _self_]

strong:
  jitter: 0.4
  cutout: 8
