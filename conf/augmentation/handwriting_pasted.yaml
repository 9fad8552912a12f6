# For short runs. Fitting an image to its batch stretches it too.
defaults: [handwriting, _self_]

zoom: [0.8, 1.2]
stretch: 1.1
rotation: 2.0
paste: 0.4
fit: 1.2
