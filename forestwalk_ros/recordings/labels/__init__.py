"""Labels: where a recording has them, and the joints that they give for each image."""

from .labelled import LabelledRecording

__all__ = ["LabelledRecording"]
