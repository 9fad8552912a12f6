# @package _global_
# A small CAN on CROHME's short expressions, scored on those of at most 10 tokens. For a CPU.
defaults: [can_crohme_small, _self_]

select_on: last  # the learning rate ends at 0, and the validation split is too small to choose by
recipe:
  zooms: [1.0]
data:
  train_tokens: 16
  scored_tokens: 10
fallback_data:
  _target_: hmer_pll.hmer.data.drawn.DrawnFormulas
  train_size: 2000
  test_size: 300
trainer:
  max_epochs: 20
