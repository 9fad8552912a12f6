# The paper's network.
_target_: hmer_pll.hmer.models.network.FormulaNetwork
encoder:
  _target_: hmer_pll.hmer.models.densenet.DenseNet
  stem: 48
  growth: 24
  bottleneck: 96
  blocks: 3
  layers: 16
  compression: 0.5
  dropout: 0.2
counting:
  _target_: hmer_pll.hmer.models.counting.MultiScaleCounting
  kernels: [3, 5]
  hidden: 512
  gate: 32
  bias: null
decoder:
  _target_: hmer_pll.hmer.models.decoder.CoverageDecoder
  embedding: 256
  hidden: 256
  attention: 512
  coverage_channels: 512
  coverage_kernel: 11
  dropout: ${oc.select:recipe.decoder_dropout,0.5}
