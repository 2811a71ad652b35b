"""Networks: architectures, their inputs, model files and inference."""
