_target_: hmer_pll.hmer.pointer_module.PointerModule
pointing_weight: ${oc.select:recipe.pointing_weight,0.5}  # of the loss on where the decoder points
counting_weight: ${oc.select:recipe.cell_weight,0.25}  # of the loss on which symbol each cell holds
token_noise: ${oc.select:recipe.token_noise,0.06}  # the share of fed symbols swapped at random
place_noise: 0.2  # by how many cells the fed places are off, as a standard deviation
max_tokens: 256  # a longer reading is a fault
