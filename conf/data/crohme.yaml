_target_: hmer_pll.hmer.data.crohme.Crohme
data_dir: ${data_dir}
root: null  # a folder in CAN's layout, in place of data_dir/crohme
encoding: utf-8
skip_invalid: false  # go on without the rows that have a fault

batch_size: 8
num_workers: 0
scale: 1.0  # from the bitmaps to the network's input
pad_multiple: 1  # rounds a batch's size up; fewer shapes are faster on a CPU

val_fraction: 0.05
split_seed: 0  # apart from `seed`, so that runs share one validation set
train_tokens: null  # train only on expressions of at most this many tokens
scored_tokens: null  # the same for validation and test

# Where CROHME is not in place.
url: https://raw.githubusercontent.com/Green-Wood/CoMER/ee15cdbe02467fd29f386fd554b4bc2185110fcc/data.zip
checksum: 4f6b9856f8d9a26b885fe05a64546e2ff89ba253  # git blob SHA-1

# Input past a limit is refused.
max_tokens: 1000
max_pixels: 2000000  # as the network gets it
max_file_pixels: 64000000
max_archive_bytes: 34359738368
