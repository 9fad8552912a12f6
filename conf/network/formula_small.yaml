# For a CPU, and for images scaled to about 0.4.
_target_: hmer_pll.hmer.models.network.FormulaNetwork
encoder:
  _target_: hmer_pll.hmer.models.residual.ResidualEncoder
  widths: [32, 64, 128]
  depths: [0, 1, 2]
counting:
  _target_: hmer_pll.hmer.models.counting.MultiScaleCounting
  kernels: ["${oc.select:recipe.counting_kernel,3}"]
  hidden: 128
  gate: 16
  bias: -7.0
decoder:
  _target_: hmer_pll.hmer.models.decoder.CoverageDecoder
  embedding: 128
  hidden: 128
  attention: 64
  coverage_channels: 32
  coverage_kernel: 7
  dropout: 0.15
