# @package _global_
# can_crohme_ambiguous on the short expressions of can_demo. For a CPU.
defaults: [can_crohme_ambiguous, _self_]

data:
  scale: 0.4
  train_tokens: 16
  scored_tokens: 10
fallback_data:
  _target_: hmer_pll.hmer.data.drawn.DrawnFormulas
  train_size: 2000
  test_size: 300
trainer:
  max_epochs: 20
