"""From each joint's miss to the figures that are reported."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

ARMS = ("left_elbow", "right_elbow", "left_wrist", "right_wrist")
_CURVE = np.arange(1, 31) / 10  # thresholds, in multiples of the main one


@dataclass(frozen=True)
class Score:
    """One model's figures. Accuracy is the share of labelled joints within the threshold.

    A missed person counts as all misses in every accuracy, and is not in the mean errors (metres).
    """

    accuracy: float
    mean_error: float | None
    elbows_and_wrists: float | None
    missed: int
    per_joint: dict[str, float]
    per_joint_error: dict[str, float | None]
    per_subject: dict[str, float]
    curve: dict[float, float]  # accuracy by threshold

    def to_dict(self) -> dict[str, Any]:
        """The figures in the form that `--json` prints."""
        curve = [{"threshold": at, "accuracy": share} for at, share in self.curve.items()]
        return {**vars(self), "curve": curve}


def aligned(offsets: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Offsets (N, J, 3) less each subject's mean for each joint: the labels' own convention."""
    result = offsets.copy()
    for subject in np.unique(subjects):
        own = offsets[subjects == subject]
        found = np.isfinite(own)
        mean = np.where(found, own, 0).sum(axis=0, dtype=float) / np.maximum(found.sum(axis=0), 1)
        result[subjects == subject] = own - mean
    return result


def score(
    offsets: np.ndarray, subjects: np.ndarray, names: Sequence[str], threshold: float
) -> Score:
    """`offsets` (N, J, 3) are estimate less label: NaN if unlabelled, infinite if missed."""
    errors = np.linalg.norm(offsets, axis=2)

    def accuracy(some: np.ndarray, within: float = threshold) -> float:
        some = some[~np.isnan(some)]
        return float((some <= within).mean()) if len(some) else 0.0

    def mean(some: np.ndarray) -> float | None:
        some = some[np.isfinite(some)]
        return float(some.mean(dtype=float)) if len(some) else None

    arms = [j for j, name in enumerate(names) if name in ARMS]
    return Score(
        accuracy=accuracy(errors),
        mean_error=mean(errors),
        elbows_and_wrists=accuracy(errors[:, arms]) if arms else None,
        missed=int(np.isinf(errors).any(axis=1).sum()),
        per_joint={name: accuracy(errors[:, j]) for j, name in enumerate(names)},
        per_joint_error={name: mean(errors[:, j]) for j, name in enumerate(names)},
        per_subject={str(who): accuracy(errors[subjects == who]) for who in np.unique(subjects)},
        curve={at: accuracy(errors, at) for at in np.round(_CURVE * threshold, 6).tolist()},
    )
