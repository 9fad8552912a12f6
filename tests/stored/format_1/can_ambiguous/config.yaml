format_version: 1
names:
  experiment: can_demo_ambiguous
  data: crohme
  candidate_sets: look_alikes
  augmentation: handwriting_pasted
  model: can
  network: formula_small
  optimizer: muon
  scheduler: linear
data_dir: /data
run_dir: null
seed: 0
partial_rate: 0.7
select_on: val
init_from: null
trust: null
smaller_experiments: []
fallback_data: null
data:
  _target_: hmer_pll.hmer.data.drawn.DrawnFormulas
  train_size: 40
  test_size: 5
  batch_size: 8
  num_workers: 0
  scale: 0.4
  pad_multiple: 8
  val_fraction: 0.15
  split_seed: 0
  train_tokens: 16
  scored_tokens: 10
candidate_sets:
  _target_: hmer_pll.hmer.data.look_alikes.LookAlikes
  partial_rate: 0.7
  groups:
  - 0 1 2 3
  - 4 5 6
  - 7 8 9
  - x y n
  - + -
augmentation:
  _target_: hmer_pll.hmer.data.augmentation.Augmentation
  zoom:
  - 0.8
  - 1.2
  stretch: 1.1
  rotation: 2.0
  shear: 12.0
  perspective: 0.05
  stroke: 0.25
  paste: 0.4
  fit: 1.2
  wobble: 0.0
model:
  _target_: hmer_pll.hmer.module.FormulaModule
  counting: true
  counting_weight: 5.0
  poisson_counts: true
  feed_counts: true
  position: true
  padded_loss: false
  token_noise: 0.3
  frozen_norm: 0.25
  target_momentum:
  - 0.0
  - 0.6
  guess: false
  max_tokens: 12
  zooms:
  - 1.0
network:
  _target_: hmer_pll.hmer.models.network.FormulaNetwork
  encoder:
    _target_: hmer_pll.hmer.models.residual.ResidualEncoder
    widths:
    - 4
    - 8
    - 8
    depths:
    - 0
    - 0
    - 1
  counting:
    _target_: hmer_pll.hmer.models.counting.MultiScaleCounting
    kernels:
    - 3
    hidden: 8
    gate: 16
    bias: -7.0
  decoder:
    _target_: hmer_pll.hmer.models.decoder.CoverageDecoder
    embedding: 8
    hidden: 8
    attention: 8
    coverage_channels: 32
    coverage_kernel: 7
    dropout: 0.15
optimizer:
  _target_: hmer_pll.core.muon.Muon
  lr: 0.03
  momentum: 0.85
  weight_decay: 0.1
scheduler:
  _target_: hmer_pll.core.schedules.Linear
  warmup_epochs: 0.5
  floor: 0.0
  per_epoch: false
trainer:
  accelerator: cpu
  devices: 1
  num_nodes: 1
  precision: auto
  max_epochs: 1
  max_time: null
  accumulate_grad_batches: 1
  gradient_clip_val: 5.0
  limit_train_batches: null
  limit_val_batches: null
  limit_test_batches: null
logger:
  _target_: hmer_pll.runtime.tracking.Tracker
recipe:
  poisson_counts: true
  counting_weight: 5.0
  token_noise: 0.3
  frozen_norm: 0.25
run_id: 78f972b1efc7
