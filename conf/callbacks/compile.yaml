# torch.compile for the encoder, in training. On a CPU it needs a C++ compiler.
compile:
  _target_: hmer_pll.core.callbacks.compiling.Compile
  backend: inductor
  mode: null  # or max-autotune
