defaults: [train, _self_]

json: false  # print one JSON object
run_dir: null  # outputs/check/TIME

hydra:
  help:
    template: |
      Read all of an experiment's data, list every fault, and draw a contact sheet. Nothing is trained.

      usage: python -m hmer_pll.check experiment=NAME [data.KEY=VALUE ...] [json=true]

      example: python -m hmer_pll.check experiment=can_custom data.images=scans data.labels=labels.csv

      keys (name an experiment before --help to see all of its own):
      $CONFIG
