_target_: hmer_pll.pll.data.cifar.Cifar10
data_dir: ${data_dir}

answers: union  # votes lets the true class lie outside the set
vote_odds: null

batch_size: 256
num_workers: auto  # loading processes: with a GPU the cores that may be used, and otherwise none

val_fraction: 0.05
split_seed: 0  # apart from `seed`, so that runs share one validation set
train_size: null  # use only this many training images, validation included
test_size: null

# Where the data is not in place.
url: https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz
checksum: c58f30108f718f92721af3b95e74349a  # MD5
max_archive_bytes: 34359738368
