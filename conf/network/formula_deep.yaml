# formula_small with a wider view, for data that is too much to learn by heart.
defaults: [formula_small, _self_]

encoder:
  depths: [0, 1, 4]
counting:
  kernels: [1]
decoder:
  hidden: 192
  dropout: 0.0
