defaults: [image_files, _self_]

_target_: hmer_pll.pll.data.published.MiniImageNet
images: ${data_dir}/mini-imagenet/images  # with train/CLASS/ and test/CLASS/
size: ${oc.select:recipe.image_size,64}
