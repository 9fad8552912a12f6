defaults: [none, _self_]

csv:
  _target_: lightning.pytorch.loggers.CSVLogger
  save_dir: null  # the run's folder
  name: csv
