format_version: 2
names:
  experiment: papi_custom
  data: image_files
  candidate_sets: uniform
  augmentation: shift_cutout
  encoder: null
  model: papi
  network: image_small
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
  _target_: hmer_pll.pll.data.files.ImageFiles
  images: files/scans
  candidates: files/sets.csv
  test_images: null
  test_candidates: null
  size: 16
  answers: union
  vote_odds: null
  encoding: utf-8
  skip_invalid: true
  batch_size: 4
  num_workers: 0
  val_fraction: 0.2
  split_seed: 0
  train_size: null
  test_size: null
  max_pixels: 2000000
  max_file_pixels: 64000000
candidate_sets:
  _target_: hmer_pll.pll.data.candidates.Uniform
  partial_rate: null
  miss_rate: 0.0
augmentation:
  _target_: hmer_pll.pll.data.views.Views
  weak:
    _target_: hmer_pll.pll.data.views.View
    flip: false
    pad: 4
    least_area: 1.0
    autoaugment: false
    randaugment: 0
    jitter: 0.0
    hue: 0.0
    jitter_rate: 1.0
    grey_rate: 0.0
    cutout: 0
    cutout_varies: false
  strong:
    _target_: hmer_pll.pll.data.views.View
    flip: false
    pad: 4
    least_area: 1.0
    autoaugment: false
    randaugment: 0
    jitter: 0.0
    hue: 0.0
    jitter_rate: 1.0
    grey_rate: 0.0
    cutout: 8
    cutout_varies: false
model:
  _target_: hmer_pll.pll.methods.papi.PaPi
  projection_size: 4
  temperature: 0.3
  mixup: 8.0
  alignment_weight: 1.0
  alignment_warmup: 2.0
  target_momentum:
  - 0.2
  - 0.1
  prototype_momentum:
  - 0.9
  - 0.5
network:
  _target_: hmer_pll.pll.models.network.ImageNetwork
  encoder:
    _target_: hmer_pll.pll.models.plain.PlainEncoder
    widths:
    - 4
    - 4
    depth: 1
optimizer:
  _target_: hmer_pll.core.muon.Muon
  lr: 0.008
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
  gradient_clip_val: null
  limit_train_batches: null
  limit_val_batches: null
  limit_test_batches: null
callbacks: {}
logger:
  every_n_steps: 50
recipe:
  muon_lr: 0.008
  target_momentum:
  - 0.2
  - 0.1
  alignment_warmup: 2.0
run_id: a2bbc21e6f9e
