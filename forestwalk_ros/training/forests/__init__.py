"""Growing the forests of walks, votes and refinement."""
