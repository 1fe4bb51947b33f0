"""All that one camera saw of people, and what two cameras saw at the same moments."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...core.skeleton import BODY
from ..merging import joint_weights
from ..views import View

TWINS = np.asarray(BODY.mirrored)
BEAT = 0.1  # seconds between the moments that are compared; closer ones only repeat their errors
_LONGEST_GAP = 0.35  # seconds between two frames, over which joints are still interpolated
_MOST_PAIRS = 4000
_FLOOR_SHARE = 0.25  # of the frames; a floor that is found more rarely is a chance plane


def are_swapped(joints: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Whether each of two lists of skeletons (N, 15, 3) has left where the other has right."""
    likeness = ((joints - joints[:, TWINS]) * (others - others[:, TWINS])).sum(axis=2)
    return (likeness * weights).sum(axis=1) < 0


class Footage(NamedTuple):
    """A row for each person in each frame, in the order of time, in the optical frame."""

    times: np.ndarray  # (M) seconds
    ids: np.ndarray  # (M)
    joints: np.ndarray  # (M, 15, 3)
    weights: np.ndarray  # (M, 15)
    before: np.ndarray  # (M): the same person's row in the frame before, or this row
    after: np.ndarray  # (M)
    floor: np.ndarray | None  # (4)

    @classmethod
    def of(cls, views: Iterable[tuple[float, View]]) -> "Footage":
        """From stamps and views."""
        stamped = {stamp: view.checked(len(TWINS)) for stamp, view in views}
        stamps = sorted(stamped)
        found = [stamped[stamp] for stamp in stamps] or [View.of([]).checked(len(TWINS))]
        times = np.repeat(stamps or [0.0], [len(view.ids) for view in found])
        joints, confidence, ids = (np.concatenate([view[k] for view in found]) for k in range(3))
        order, before, after = np.lexsort((times, ids)), np.arange(len(ids)), np.arange(len(ids))
        goes_on = (np.diff(ids[order]) == 0) & (np.diff(times[order]) <= _LONGEST_GAP)
        earlier, later = order[:-1][goes_on], order[1:][goes_on]
        before[later], after[earlier] = earlier, later
        weights = joint_weights(confidence)
        swaps = are_swapped(joints, joints[before], weights)
        swapped = order[swaps[order].cumsum() % 2 == 1]  # so that sides last within an id
        joints[swapped], weights[swapped] = joints[swapped][:, TWINS], weights[swapped][:, TWINS]
        floors, floor = [view.floor for view in found if view.floor is not None], None
        if len(floors) > _FLOOR_SHARE * len(found):
            floor = np.median(floors, axis=0)
            floor /= np.linalg.norm(floor[:3])
        return cls(times, ids, joints, weights, before, after, floor)

    def velocities(self, rows: np.ndarray) -> np.ndarray:
        """(N, 15, 3). Central differences, whose errors are not those of the joints between."""
        before, after = self.before[rows], self.after[rows]
        spans = self.times[after] - self.times[before]
        return (self.joints[after] - self.joints[before]) / spans[:, None, None]


class Pairs(NamedTuple):
    """A person in one camera and a person in another at the same moment, who may be one."""

    moments: np.ndarray  # (N): the first camera's row
    couples: np.ndarray  # (N): the same number for the same two ids
    joints: np.ndarray  # (N, 2, 15, 3), each in its own optical frame
    weights: np.ndarray  # (N, 2, 15)
    velocities: np.ndarray  # (N, 15, 3) of the second

    @classmethod
    def of(cls, one: Footage, other: Footage, lead: float = 0.0) -> "Pairs":
        """`lead` is the seconds by which the other's clock is ahead."""
        beats = np.column_stack([(one.times - one.times[:1]) // BEAT, one.ids])
        rows = np.unique(beats, axis=0, return_index=True)[1]
        times = one.times[rows] + lead
        first, last = (np.searchsorted(other.times, times - s, "right") for s in (_LONGEST_GAP, 0))
        counts = last - first
        a, b = (
            rows.repeat(counts),
            np.arange(counts.sum()) + (last - counts.cumsum()).repeat(counts),
        )
        (kept,) = np.nonzero(other.times[other.after[b]] > one.times[a] + lead)
        kept = np.sort(np.random.default_rng(0).permutation(kept)[:_MOST_PAIRS])
        a, b, c = a[kept], b[kept], other.after[b[kept]]
        share = (one.times[a] + lead - other.times[b]) / (other.times[c] - other.times[b])

        def between(early: np.ndarray, late: np.ndarray) -> np.ndarray:
            return early + share[:, None, None] * (late - early)

        couples = np.unique(one.ids[a] + 1j * other.ids[b], return_inverse=True)[1]
        joints = np.stack([one.joints[a], between(other.joints[b], other.joints[c])], axis=1)
        weights = np.stack([one.weights[a], np.minimum(other.weights[b], other.weights[c])], axis=1)
        return cls(a, couples, joints, weights, between(other.velocities(b), other.velocities(c)))

    def take(self, rows: np.ndarray) -> "Pairs":
        """Those rows."""
        return Pairs(*(field[rows] for field in self))

    def common_weights(self) -> np.ndarray:
        """(N, 15): of the difference between the two cameras' joints."""
        return 1 / (1 / self.weights).sum(axis=1)
