# CAN with neither counting nor the position term. can.yaml describes the keys.
_target_: hmer_pll.hmer.module.FormulaModule
counting: false
position: false
padded_loss: false
token_noise: ${oc.select:recipe.token_noise,0.0}
frozen_norm: ${oc.select:recipe.frozen_norm,0.0}
target_momentum: [0.0, 0.6]
guess: false
max_tokens: 256
zooms: ${oc.select:recipe.zooms,[1.0]}
