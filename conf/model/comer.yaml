# CoMER. Its decoder takes the place of the network's. can.yaml describes the other keys.
_target_: hmer_pll.hmer.module.FormulaModule
decoder:
  _target_: hmer_pll.hmer.models.transformer.TransformerDecoder
  width: ${oc.select:recipe.transformer_width,256}
  heads: ${oc.select:recipe.transformer_heads,8}
  layers: 3
  feedforward: ${oc.select:recipe.transformer_feedforward,1024}
  dropout: ${oc.select:recipe.transformer_dropout,0.3}
  refinement: both  # or cross, self or none: whose earlier attention corrects a layer's
  refinement_channels: ${oc.select:recipe.refinement_channels,32}
counting: false  # true adds CAN's counting module and its loss
counting_weight: ${oc.select:recipe.counting_weight,1.0}
poisson_counts: ${oc.select:recipe.poisson_counts,false}
feed_counts: true
position: true
token_noise: ${oc.select:recipe.token_noise,0.0}
frozen_norm: ${oc.select:recipe.frozen_norm,0.0}
target_momentum: [0.0, 0.6]
guess: false
max_tokens: 256
zooms: ${oc.select:recipe.zooms,[1.0]}
