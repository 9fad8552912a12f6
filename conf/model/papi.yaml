# An experiment gives its values as `recipe.KEY`, so that they reach only the models that ask.
_target_: hmer_pll.pll.methods.papi.PaPi
projection_size: 128
temperature: ${oc.select:recipe.temperature,0.3}  # τ, on the similarity to the prototypes
mixup: ${oc.select:recipe.mixup,8.0}  # the share is drawn from Beta(mixup, mixup); null for none
alignment_weight: 1.0  # w, once it is warmed up
alignment_warmup: ${oc.select:recipe.alignment_warmup,10.0}  # epochs
target_momentum: ${oc.select:recipe.target_momentum,[0.95,0.8]}  # λ, from first to last; or auto
prototype_momentum: [0.9, 0.5]  # γ, from first to last
