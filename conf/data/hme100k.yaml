defaults: [formula_files, _self_]

_target_: hmer_pll.hmer.data.hme100k.Hme100k
data_dir: ${data_dir}
label_format: tokens
