"""What depth cameras do to a perfect image."""
