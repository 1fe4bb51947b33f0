"""What every layer shares: cameras, depth, skeletons, people, settings and errors."""
