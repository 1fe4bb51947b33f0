"""From labelled recordings and synthetic rooms to models."""
