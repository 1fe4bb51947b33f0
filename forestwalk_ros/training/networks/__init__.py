"""Training the networks that find people: the only code that imports torch."""
