"""Recordings: bags, clips and folders of images, and the labels that go with them."""

from .frames import Frame, SourceOptions

__all__ = ["Frame", "SourceOptions"]
