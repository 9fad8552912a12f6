# Trains on smaller images than are read. That is faster, and suits writers with a small hand.
defaults: [handwriting_pasted, _self_]

zoom: [0.62, 1.02]
wobble: 2.0
