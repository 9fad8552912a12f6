"""Reading with the pointer network. Only `restoring` and `torch_engine` need PyTorch."""
