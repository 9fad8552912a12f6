# @package _global_
network:
  _target_: hmer_pll.pll.models.network.ImageNetwork
  encoder:
    _target_: hmer_pll.pll.models.torchvision.TorchvisionEncoder
    name: resnet18  # or resnet50, efficientnet_b0, convnext_tiny, vit_b_16, ...
    pretrained: false  # start from torchvision's ImageNet weights, which are downloaded
recipe:
  image_size: 224
