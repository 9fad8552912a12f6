# A small CAN that writes in both directions. For a CPU, and for images scaled to about 0.4.
_target_: hmer_pll.hmer.models.network.FormulaNetwork
encoder:
  _target_: hmer_pll.hmer.models.residual.ResidualEncoder
  widths: [32, 64, 128]
  depths: [0, 1, 3]
counting:
  _target_: hmer_pll.hmer.models.counting.MultiScaleCounting
  kernels: [1]
  hidden: 128
  gate: 16
  bias: -7.0
decoder:
  _target_: hmer_pll.hmer.models.two_way.TwoWayDecoder
  embedding: 64
  hidden: 160
  attention: 64
  coverage_channels: 32
  coverage_kernel: 5
  dropout: 0.15
