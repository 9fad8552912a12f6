defaults: [none, _self_]

csv:
  _target_: lightning.pytorch.loggers.CSVLogger
  name: csv  # below save_dir, which is the run's folder
