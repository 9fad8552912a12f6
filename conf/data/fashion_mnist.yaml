_target_: hmer_pll.pll.data.published.FashionMnist
data_dir: ${data_dir}  # its four .gz files are in fashion-mnist/, or are downloaded

answers: union  # votes lets the true class lie outside the set
vote_odds: null

batch_size: 256
num_workers: auto  # loading processes: with a GPU the cores that may be used, and otherwise none

val_fraction: 0.05
split_seed: 0  # apart from `seed`, so that runs share one validation set
train_size: null  # use only this many training images, validation included
test_size: null

url: http://fashion-mnist.s3-website.eu-central-1.amazonaws.com
