# For rows of numbers.
_target_: hmer_pll.pll.models.rows.RowNetwork
