"""The old place of `Tracker`, until the node, `run` and `evaluate` import it from `pipeline`."""

from ..pipeline import Tracker

__all__ = ["Tracker"]
