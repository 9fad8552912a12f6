# For a CPU.
_target_: hmer_pll.pll.models.network.ImageNetwork
encoder:
  _target_: hmer_pll.pll.models.plain.PlainEncoder
  widths: [32, 64, 128]
  depth: 2
