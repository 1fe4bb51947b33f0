"""Bodies: their shapes, poses, clothes and belongings."""
