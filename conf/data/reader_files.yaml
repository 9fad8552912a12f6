# Your own formulas, framed as the bundled reader frames them.
defaults: [formula_files, _self_]

_target_: hmer_pll.hmer.data.finetuning.ReaderFiles
label_format: latex  # the reader's own form, whether they are typed or in tokens
batch_size: 16
max_batch_pixels: 400000  # a larger batch is divided, which bounds the memory
scale: 0.75  # a framed image is kept a third larger than the network takes it
pad_multiple: 8
least_batches: 30  # an epoch goes through a small set several times
replay: 0.25  # synthetic batches for each of your own
cache_dir: ${data_dir}/frames  # each image is framed once, and kept here
