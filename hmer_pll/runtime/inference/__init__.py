"""Using a trained model: loading a predictor, ONNX, the API and the page."""
