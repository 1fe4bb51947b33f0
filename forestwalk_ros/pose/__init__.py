"""Ways to locate joints on a body patch."""
