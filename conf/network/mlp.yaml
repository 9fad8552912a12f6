# For rows of numbers.
_target_: hmer_pll.pll.models.rows.RowNetwork
hidden: [256]  # the width of each hidden layer
dropout: 0.3
