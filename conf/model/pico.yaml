_target_: hmer_pll.pll.methods.pico.PiCO
projection_size: 128
temperature: 0.07  # τ, of the contrast
contrast_weight: 0.5
queue_length: ${oc.select:recipe.queue_length,8192}
warmup_epochs: 1  # until then the soft targets stay as they are
key_momentum: ${oc.select:recipe.key_momentum,0.999}
# λ, from first to last
target_momentum: ${oc.select:recipe.pico_momentum,${oc.select:recipe.target_momentum,[0.95,0.8]}}
prototype_momentum: 0.99  # γ
