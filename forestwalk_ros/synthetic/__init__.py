"""Labelled depth images rendered from body meshes and motions."""
