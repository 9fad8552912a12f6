"""All that needs a CUDA machine, in pieces that each fit a short loan of one."""
