"""A user's own policy, Stable-Baselines3 model or ONNX file, as an agent."""
