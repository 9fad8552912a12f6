_target_: hmer_pll.hmer.data.augmentation.Augmentation
zoom: [0.8, 1.25]
stretch: 1.2  # the largest factor on width / height
rotation: 3.0  # degrees
shear: 12.0  # degrees
perspective: 0.05  # how far a corner may move, as a share of the shorter side
stroke: 0.25  # the chance of thinner strokes, and that of thicker ones
paste: 0.0  # the share of the images that stand side by side with another
fit: 1.0  # the largest factor by which a side is resized to match its batch
wobble: 0.0  # local bending: a standard deviation, in pixels before scaling
