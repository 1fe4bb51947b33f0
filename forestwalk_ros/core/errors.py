"""The errors that bad input raises. Each message names the cause."""


class ForestwalkError(ValueError):
    """Base of every error that a user's input can cause."""


class CameraError(ForestwalkError):
    """A calibration is unusable, or does not belong to the image."""


class DepthError(ForestwalkError):
    """An image is not a depth image that can be read."""


class ModelError(ForestwalkError):
    """A model or a skeleton is missing, damaged or inconsistent."""


class SettingError(ForestwalkError):
    """An argument or a parameter is out of range."""


class RecordingError(ForestwalkError):
    """A recording, its labels or a motion file cannot be used."""


class OutputError(ForestwalkError):
    """A result cannot be written where it was asked for."""
