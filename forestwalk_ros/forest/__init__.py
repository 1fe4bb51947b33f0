"""Flat decision trees: their layout, growing them, and descending them."""
