# Endless synthetic formulas. CROHME 2013 is the validation set, and CROHME's test sets are scored.
defaults: [crohme, _self_]

_target_: hmer_pll.hmer.data.synthesis.datamodule.Synthesis
epoch_batches: 150  # each epoch has so many new ones
batch_size: 48  # on average: a batch of large formulas has fewer, so that all cost the same
scale: 0.583  # from CROHME's bitmaps: a digit is then 21 pixels high
# What it draws on: the strokes of CROHME's training split, two collections of symbols, our own
# grammar and letter forms, and the formulas of papers. Add `fonts` for more typefaces than
# matplotlib's. A checkpoint's notices follow from them.
sources: [crohme, unipen, detexify, grammar, typeset]
photos: true  # false draws every formula as CROHME's bitmaps are: no camera and no clutter
