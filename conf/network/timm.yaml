# @package _global_
# One of timm's models, to fine-tune.
network:
  _target_: hmer_pll.pll.models.network.ImageNetwork
  encoder:
    _target_: hmer_pll.pll.models.timm.TimmEncoder
    name: resnet18.a1_in1k
    side: ${recipe.image_size}  # images are scaled to this size
    pretrained: true  # its weights are downloaded
recipe:
  image_size: 224
