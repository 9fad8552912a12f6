# An experiment gives its values as `recipe.KEY`, so that they reach only the models that ask.
_target_: hmer_pll.hmer.module.FormulaModule
counting: true
counting_weight: ${oc.select:recipe.counting_weight,1.0}
poisson_counts: ${oc.select:recipe.poisson_counts,false}  # a Poisson loss in place of smooth L1
feed_counts: true  # tell the decoder the counts
position: true  # add the position term to the attention's keys
padded_loss: false  # average the cross-entropy over the padding too, as the official code does
token_noise: ${oc.select:recipe.token_noise,0.0}  # share of the fed symbols swapped at random
frozen_norm: ${oc.select:recipe.frozen_norm,0.0}  # final share of the epochs with batch norm fixed
target_momentum: [0.0, 0.6]  # of the soft targets of candidate sets, from first to last
guess: false  # learn one candidate of each set, drawn once, in place of soft targets
max_tokens: 256  # decoding stops here; `length_limit_rate` says how often
zooms: ${oc.select:recipe.zooms,[1.0]}  # the sizes at which a beam search reads an image
