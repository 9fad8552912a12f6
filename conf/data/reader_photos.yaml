# Your own formulas, of which none or only some have labels.
defaults: [reader_files, _self_]

_target_: hmer_pll.hmer.data.unlabelled.PartlyLabelledFiles
