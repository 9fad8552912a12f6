# BTTR, as CoMER's baseline has it: the same decoder with no attention refinement.
defaults: [comer, _self_]

decoder:
  refinement: none
