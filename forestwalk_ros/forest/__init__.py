"""Flat decision trees: their layout, growing them, and the model file."""
