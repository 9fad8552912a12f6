"""Writing a model as ONNX, with all that is needed to use it without PyTorch."""
