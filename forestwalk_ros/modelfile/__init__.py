"""The model file, in optional sections."""
