# The paper's network, for images of 32 × 32.
_target_: hmer_pll.pll.models.network.ImageNetwork
encoder:
  _target_: hmer_pll.pll.models.resnet.ResNet18
