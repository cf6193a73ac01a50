"""Policies as ONNX files: playing one, and writing one."""
