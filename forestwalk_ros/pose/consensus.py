"""One pose from several estimates of it."""

from collections.abc import Sequence

import numpy as np

from .estimate import Estimate, Method, Start

_AGREED = 7.0  # patch pixels between two places that count as one
_OUTVOTED = 0.7  # what remains of the confidence in a pose that faces the other way


class Consensus:
    """What `methods` agree on. `twins` pairs the joints.

    A joint in which the first has no more confidence than `guessed` gets no more than that.
    """

    def __init__(
        self, methods: Sequence[Method], twins: np.ndarray | None, guessed: float = -1.0
    ) -> None:
        self._methods, self._twins, self._guessed = methods, twins, guessed

    def __call__(self, pixels: np.ndarray, start: Start = None) -> Estimate:
        """Each of them gets the same `start`."""
        opinions = [method(pixels, start) for method in self._methods]
        return consensus(opinions, self._twins, self._guessed)


def consensus(
    estimates: Sequence[Estimate], twins: np.ndarray | None, guessed: float = -1.0
) -> Estimate:
    """Per joint, the mean of the places that the most confidence agrees on.

    The most confident estimate says which side is which. The paths are those of the first.
    """
    leader, rows = max(estimates, key=lambda one: one.confidence.sum()), []
    for one in estimates:
        if twins is not None and _gap(one.joints[twins], leader) < _gap(one.joints, leader):
            one = one._replace(confidence=one.confidence * np.float32(_OUTVOTED)).reordered(twins)
        rows.append(one)
    places, trust = (
        np.array([one.joints for one in rows]),
        np.array([one.confidence for one in rows]),
    )
    support = (np.sum((places[:, None] - places) ** 2, axis=3) < _AGREED**2) * (trust + 1e-6)
    weights = support[support.sum(axis=1).argmax(axis=0), :, np.arange(places.shape[1])]
    joints = np.einsum("je,ejk->jk", weights / weights.sum(axis=1, keepdims=True), places)
    confidence = (weights.max(axis=1) + weights.mean(axis=1)).clip(0, 2) / 2
    confidence = np.where(trust[0] <= guessed, np.minimum(confidence, guessed), confidence)
    return Estimate(
        np.ascontiguousarray(joints),
        confidence.astype(np.float32),
        rows[0].paths,
        None,
        leader.facing,
    )


def _gap(joints: np.ndarray, other: Estimate) -> float:
    return np.abs(joints - other.joints).sum()
