"""From labelled recordings to models, and from models to scores."""
