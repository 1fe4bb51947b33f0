"""From observations in a fixed frame to lasting people."""
