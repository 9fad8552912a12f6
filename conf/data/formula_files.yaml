_target_: hmer_pll.hmer.data.files.FormulaFiles
root: null  # a folder in a known layout
images: null  # a folder, a pickle, or a list of images or of pickles
labels: null  # text, CSV, JSON or .xlsx; not needed for InkML
val_images: null  # in place of val_fraction
val_labels: null
test_images: null
test_labels: null
vocabulary: null  # a dictionary; by default the root's, or else the training labels' tokens

encoding: utf-8
label_format: auto  # or tokens, which changes nothing; or latex, which keeps no spelling of a caption
ink: auto  # or dark, or light; auto decides for each image
duplicates: refuse  # or candidates: where an image's transcriptions differ, that is a set
skip_invalid: false  # go on without the rows that have a fault

batch_size: 8
max_batch_pixels: null  # with the padding; a larger batch is divided. By default 250,000 × batch_size
num_workers: auto  # loading processes: with a GPU the cores that may be used, and otherwise none
height: null  # to which every image is scaled
scale: 1.0  # from there to the network's input
pad_multiple: 1  # rounds a batch's size up; fewer shapes are faster on a CPU

val_fraction: 0.05
split_seed: 0  # apart from `seed`, so that runs share one validation split
train_size: null  # use only this many training formulas, validation included
train_tokens: null  # train only on expressions of at most this many tokens
scored_tokens: null  # the same for validation and test

# Input past a limit is refused.
max_tokens: 1000
max_nesting: 100
max_pixels: 2000000  # as the network gets it
max_file_pixels: 64000000
max_inkml_bytes: 16777216
max_archive_bytes: 34359738368
