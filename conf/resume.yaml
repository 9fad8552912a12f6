# `train resume=RUN_DIR`. All else comes from the run's own config.yaml.
defaults:
  - _self_
  - logger: null

resume: ???
data_dir: null  # where the data has moved to
trust: null
trainer: {}  # keys to change
data: {}  # num_workers, or the paths to which the data has moved
logger: {}  # keys to change, or another choice
new_logger: ${hydra:runtime.choices.logger}
