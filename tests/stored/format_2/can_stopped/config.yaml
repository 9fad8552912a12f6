format_version: 2
names:
  experiment: can_crohme_small
  data: formula_files
  candidate_sets: null
  augmentation: handwriting_pasted
  encoder: null
  model: can
  network: formula_small
  optimizer: muon
  scheduler: linear
data_dir: data
run_dir: null
seed: 0
partial_rate: null
select_on: val
optimized_metric: null
init_from: null
trust: null
smaller_experiments: []
fallback_data: null
data:
  _target_: hmer_pll.hmer.data.files.FormulaFiles
  root: null
  images: files/scans
  labels: files/labels.csv
  val_images: null
  val_labels: null
  test_images: null
  test_labels: files/labels.csv
  vocabulary: null
  encoding: utf-8
  label_format: auto
  ink: auto
  duplicates: refuse
  skip_invalid: true
  batch_size: 4
  max_batch_pixels: null
  num_workers: 0
  height: null
  scale: 1.0
  pad_multiple: 8
  val_fraction: 0.2
  split_seed: 0
  train_tokens: null
  scored_tokens: null
  max_tokens: 1000
  max_nesting: 100
  max_pixels: 2000000
  max_file_pixels: 64000000
  max_inkml_bytes: 16777216
  max_archive_bytes: 34359738368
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
  max_tokens: 8
  zooms:
  - 1.0
network:
  _target_: hmer_pll.hmer.models.network.FormulaNetwork
  encoder:
    _target_: hmer_pll.hmer.models.residual.ResidualEncoder
    widths:
    - 2
    - 4
    - 4
    depths:
    - 0
    - 0
    - 0
  counting:
    _target_: hmer_pll.hmer.models.counting.MultiScaleCounting
    kernels:
    - 3
    hidden: 4
    gate: 16
    bias: -7.0
  decoder:
    _target_: hmer_pll.hmer.models.decoder.CoverageDecoder
    embedding: 4
    hidden: 4
    attention: 4
    coverage_channels: 32
    coverage_kernel: 7
    dropout: 0.15
optimizer:
  _target_: hmer_pll.core.muon.Muon
  lr: 0.005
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
  precision: 32-true
  max_epochs: 3
  max_time: null
  accumulate_grad_batches: 1
  gradient_clip_val: 5.0
  limit_train_batches: null
  limit_val_batches: null
  limit_test_batches: null
callbacks: {}
logger:
  every_n_steps: 50
recipe:
  poisson_counts: true
  counting_weight: 5.0
  token_noise: 0.3
  frozen_norm: 0.25
run_id: 135d6d2f5e38
