"""Drawing varied poses from motion capture, in which most frames are plain walking."""

import numpy as np

from ..rotations import unit
from .poses import Poses, alike, choose, random_arms
from .stances import varied_poses

OWN_POSES = 0.36  # share of poses that are ours although there is motion capture
BORROWED_ARMS = 0.3  # share of arms that come from another frame
OWN_ARMS = 0.2  # share of arms that are ours, on an upright captured body
# A kind of pose that n frames show is drawn n^(1 - RARITY) times as often as a lone one.
RARITY = 0.5


class PoseLibrary:
    """Captured poses, drawn by rarity, mirrored at random and with arms mixed between clips."""

    def __init__(self, poses: Poses) -> None:
        self.poses = poses
        gravity = poses.pelvis[:, 1], (poses.pelvis @ poses.chest)[:, 1]
        self._body_odds = _odds(*gravity, poses.legs[:, :, :2], poses.arms[:, :, 0], cell=0.7)
        self._arm_odds = _odds(poses.arms[:, :, :2].reshape(-1, 6), cell=0.35)

    def draw(self, rng: np.random.Generator, count: int) -> Poses:
        """So many poses, some of them our own."""
        poses = self.poses.take(np.searchsorted(self._body_odds, rng.random(count)))
        poses = choose(rng.random(count) < 0.5, poses.mirrored(), poses)
        rows = np.searchsorted(self._arm_odds, rng.random((count, 2)))
        borrowed = alike(self.poses.arms.reshape(-1, 3, 3)[rows], rng)
        stands = (poses.pelvis @ poses.chest)[:, 1, 1] > 0.7  # other arms may carry weight
        draw = np.where(
            rng.random((count, 1)) < 0.5, rng.random((count, 1)), rng.random((count, 2))
        )
        draw = np.where(stands[:, None], draw, 1)[..., None, None]
        arms = np.where(draw < BORROWED_ARMS + OWN_ARMS, random_arms(rng, count, 0.3), poses.arms)
        arms = np.where(draw < BORROWED_ARMS, borrowed, arms)

        def shaken(directions: np.ndarray, spread: float) -> np.ndarray:
            return unit(directions + rng.normal(0, spread, directions.shape))

        poses = poses._replace(
            head=shaken(poses.head, 0.06), arms=shaken(arms, 0.06), legs=shaken(poses.legs, 0.03)
        )
        return choose(rng.random(count) < OWN_POSES, varied_poses(rng, count), poses)


def _odds(*features: np.ndarray, cell: float) -> np.ndarray:
    """Cumulative odds per row, lower for rows that share their cell of a coarse grid."""
    cells = np.hstack([np.round(f.reshape(len(f), -1) / cell).astype(np.int8) for f in features])
    keys = np.ascontiguousarray(cells).view(f"V{cells.shape[1]}").ravel()
    _, kind, counts = np.unique(keys, return_inverse=True, return_counts=True)
    odds = np.cumsum(counts[kind] ** -RARITY)
    return odds / odds[-1]
