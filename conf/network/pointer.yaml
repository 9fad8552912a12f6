# The bundled reader's network, for model=pointer.
_target_: hmer_pll.hmer.models.pointer.network.PointerNetwork
encoder:
  _target_: hmer_pll.hmer.models.pointer.encoder.ContextEncoder
  stem: 64
  channels: 128
  context: 192
  depth: 2
decoder:
  _target_: hmer_pll.hmer.models.pointer.decoder.PointerDecoder
  width: 160
  heads: 4
  layers: 3
