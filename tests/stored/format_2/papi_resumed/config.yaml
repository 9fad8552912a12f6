format_version: 2
names:
  experiment: papi_custom
  data: image_files
  candidate_sets: uniform
  augmentation: weak_jitter
  model: papi
  network: image_small
  optimizer: muon
  scheduler: linear
data_dir: data
run_dir: null
seed: 0
partial_rate: null
select_on: val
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
augmentation:
  _target_: hmer_pll.pll.data.views.Views
  weak:
    _target_: hmer_pll.pll.data.views.View
    flip: true
    pad: 4
    autoaugment: false
    jitter: 0.0
    cutout: 0
  strong:
    _target_: hmer_pll.pll.data.views.View
    flip: true
    pad: 4
    autoaugment: false
    jitter: 0.4
    cutout: 8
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
logger: {}
recipe:
  muon_lr: 0.008
  target_momentum:
  - 0.2
  - 0.1
  alignment_warmup: 2.0
run_id: 42d5dacde7e9
callbacks: {}
