"""A predictor from an exported folder, on ONNX Runtime. Nothing here needs PyTorch."""
