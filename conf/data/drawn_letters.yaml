# Synthetic, for trying things with no download.
_target_: hmer_pll.pll.data.drawn.DrawnLetters
answers: union  # votes lets the true class lie outside the set
vote_odds: null

batch_size: 64
num_workers: auto  # loading processes: with a GPU the cores that may be used, and otherwise none
val_fraction: 0.05
split_seed: 0
train_size: 2000
test_size: 2000
