# A pretrained encoder of timm's, which runs once over each image.
_target_: hmer_pll.pll.data.frozen.FeatureCache
name: vit_small_patch14_dinov2.lvd142m
side: ${oc.select:recipe.image_size,98}  # images are scaled to this size
cache_dir: ${data_dir}/features
