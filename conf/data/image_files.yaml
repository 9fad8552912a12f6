_target_: hmer_pll.pll.data.files.ImageFiles
images: null  # a folder
candidates: null  # CSV or .xlsx; without one, folders name the classes and partial_rate draws candidates
test_images: null  # where the test images are not among the others
test_candidates: null
classes: null  # where it is unclear which columns of 0 and 1 are classes
size: ${oc.select:recipe.image_size,32}  # every image is stretched to a square of this side

answers: union  # what several labellers' answers become: union, majority or votes
vote_odds: null  # how much likelier a vote makes a class; null estimates it from their agreement

encoding: utf-8
skip_invalid: false  # go on without the rows that have a fault

batch_size: 256
num_workers: auto  # loading processes: with a GPU the cores that may be used, and otherwise none

val_fraction: 0.05  # unless some rows' split is val
split_seed: 0  # apart from `seed`, so that runs share one validation split
train_size: null  # use only this many training images, validation included
test_size: null

# Input past a limit is refused.
max_pixels: 2000000  # as the network gets it
max_file_pixels: 64000000
