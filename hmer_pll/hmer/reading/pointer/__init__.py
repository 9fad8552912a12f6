"""Reading with the pointer network. Only `predictor`, which opens checkpoints, needs PyTorch."""
