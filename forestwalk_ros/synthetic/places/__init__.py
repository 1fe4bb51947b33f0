"""Rooms, what stands in them, and where the camera is."""
