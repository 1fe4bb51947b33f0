"""From a scene to the bodies in it."""
