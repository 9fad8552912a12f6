defaults:
  - _self_
  - trainer: auto

checkpoint: null  # a file, a run's folder, or `bundled`; a list [A,B] is an ensemble
beam: null  # read as `predict` does with this beam; null decodes greedily, as a run does
data_dir: null  # the one it was trained with, if that is there; else `data`
run_dir: null  # outputs/evaluate/TIME
trust: null  # a package, or a list of them, whose classes the checkpoint may need
exact: true  # false scores at trainer.precision, which is faster and can flip a close choice
data: {}  # keys to change in the data that it was trained on

hydra:
  sweep:
    dir: outputs/evaluate/${now:%Y-%m-%d_%H-%M-%S_%f}
  help:
    template: |
      Score a checkpoint on the test sets of the data that it was trained on, or on others.

      usage: python -m hmer_pll.evaluate checkpoint=FILE [data_dir=DIR] [data.KEY=VALUE ...]

      example: python -m hmer_pll.evaluate checkpoint=run/checkpoints/best.ckpt data.scored_tokens=null

      keys:
      $CONFIG
