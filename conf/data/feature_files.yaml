_target_: hmer_pll.pll.data.features.FeatureFiles
features: null  # CSV, .xlsx, .npy, .npz or .mat; it may hold the candidates and labels too
candidates: null  # where they are in a file of their own
test_features: null
test_candidates: null
classes: null  # where it is unclear which columns of 0 and 1 are classes
trusted_features: null  # titles or numbers of features that look like a copy of the answers, and are none
folds: null  # for cross-validation: the rows are dealt into this many parts
fold: 0  # and this one, counted from 0, is the test set

answers: union  # what several labellers' answers become: union, majority or votes
vote_odds: null  # how much likelier a vote makes a class; null estimates it from their agreement

encoding: utf-8
skip_invalid: false  # go on without the rows that have a fault

batch_size: 256
num_workers: 0

val_fraction: 0.1  # unless some rows' split is val
split_seed: 0  # apart from `seed`, so that runs share their folds and validation split
train_size: null  # use only this many training rows, validation included
test_size: null
