# CoMER's encoder: the DenseNet with a batch norm after its stem, and one at its end.
defaults: [densenet, _self_]

encoder:
  outer_norms: true
