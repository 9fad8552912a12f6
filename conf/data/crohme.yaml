defaults: [formula_files, _self_]

_target_: hmer_pll.hmer.data.crohme.Crohme
data_dir: ${data_dir}

# Where CROHME is not in place.
url: https://raw.githubusercontent.com/Green-Wood/CoMER/ee15cdbe02467fd29f386fd554b4bc2185110fcc/data.zip
checksum: 4f6b9856f8d9a26b885fe05a64546e2ff89ba253  # git blob SHA-1
