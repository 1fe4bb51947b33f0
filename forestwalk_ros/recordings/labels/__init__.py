"""Labels: where a recording has them, and the joints that they give for each image."""

from .labelled import LabelledRecording
from .sources import SELF, input_files

__all__ = ["SELF", "LabelledRecording", "input_files"]
