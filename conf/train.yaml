defaults:
  - _self_
  - data: null
  - candidate_sets: null
  - augmentation: null
  - encoder: null
  - model: null
  - network: null
  - optimizer: null
  - scheduler: null
  - trainer: auto
  - callbacks: none
  - logger: wandb
  - experiment: null  # chooses from the groups above, and may change their keys

names:  # the choices above, for the results and for `report`
  experiment: ${hydra:runtime.choices.experiment}
  data: ${hydra:runtime.choices.data}
  candidate_sets: ${hydra:runtime.choices.candidate_sets}
  augmentation: ${hydra:runtime.choices.augmentation}
  encoder: ${hydra:runtime.choices.encoder}
  model: ${hydra:runtime.choices.model}
  network: ${hydra:runtime.choices.network}
  optimizer: ${hydra:runtime.choices.optimizer}
  scheduler: ${hydra:runtime.choices.scheduler}

data_dir: data
run_dir: null  # outputs/EXPERIMENT/TIME
seed: 0
partial_rate: null  # the chance of a wrong class or symbol in a candidate set, where sets are drawn
select_on: val  # what picks best.ckpt: val, last or test
optimized_metric: null  # what a sweeper gets; by default the metric that picks best.ckpt
init_from: null  # a checkpoint, or a run's folder, whose weights to start from
trust: null  # a package, or a list of them, whose classes a stored run may need

# Set by experiments.
smaller_experiments: []  # offered when this one is started on a CPU
fallback_data: null  # stands in where `data` cannot be downloaded

hydra:
  sweep:
    dir: outputs/${hydra.runtime.choices.experiment}/${now:%Y-%m-%d_%H-%M-%S_%f}
  help:
    template: |
      Train a model, and score it on its test sets.

      usage: python -m hmer_pll.train experiment=NAME [GROUP=CHOICE ...] [KEY=VALUE ...]
             python -m hmer_pll.train -m experiment=NAME KEY=VALUE,VALUE [hydra.sweep.dir=DIR]
             python -m hmer_pll.train resume=RUN_DIR [trainer.max_epochs=N]

      example: python -m hmer_pll.train experiment=can_demo data_dir=data seed=1

      groups and their choices:
      $APP_CONFIG_GROUPS
      keys (name an experiment before --help to see all of its own):
      $CONFIG
