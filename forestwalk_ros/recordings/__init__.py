"""Recordings: bags, clips and folders of images, and the labels that go with them."""

from .frames import Frame, SourceOptions
from .kinds import find_recordings
from .opening import open_recording
from .recording import Recording

__all__ = ["Frame", "Recording", "SourceOptions", "find_recordings", "open_recording"]
