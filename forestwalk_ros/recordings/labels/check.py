"""Holding labels against the depth, to name the likely cause when they miss the body."""

from collections import deque
from dataclasses import dataclass
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from ...core.camera import Camera
from ...core.depth import millimetres
from ...core.skeleton import Skeleton
from ..frames import Frame, SourceOptions
from .sides import bends_knees_backwards, faces_away

ENOUGH = 0.6  # of the labels in view that must be on a body; sound ones reach about 0.95
_SOUND = 0.85  # above it only a mirror is tried, which a centred body hides
_SAMPLES = 32  # the check keeps between this many frames and twice as many
_WINDOW = 3.0  # seconds of clock offset searched, either way
_UNITS = {"millimetres": 0.001, "centimetres": 0.01, "inches": 0.0254, "kilometres": 1000.0}
_LEAST_GAIN = 0.08  # of the labels in view; a tracker's own lag gains less
_MIRROR = np.diag([-1.0, 1.0, 1.0])


def on_body(
    depth: np.ndarray, camera: Camera, points: np.ndarray, size: float
) -> tuple[np.ndarray, np.ndarray]:
    """For points (..., 3) in metres: which are in view, and which at or just behind a surface."""
    pixels = np.rint(np.nan_to_num(camera.project(points), nan=-1))
    in_view = ((pixels >= 0) & (pixels < (camera.width, camera.height))).all(axis=-1)
    columns, rows = np.moveaxis(np.where(in_view[..., None], pixels, 0).astype(int), -1, 0)
    surface = depth[rows, columns] / 1000
    behind = np.nan_to_num(points[..., 2]) - surface  # further where a limb hides the joint
    return in_view, in_view & (surface > 0) & (behind > -0.1 * size) & (behind < 0.25 * size)


@dataclass
class _Snapshot:
    depth: np.ndarray
    camera: Camera
    stamp: float
    poses: np.ndarray
    neighbours: list[tuple[float, np.ndarray]]


class _Score(NamedTuple):
    in_view: float
    hits: float

    @property
    def rate(self) -> float:
        """The share of those in view that are hits."""
        return self.hits / max(self.in_view, 1)

    def cures(self, other: "_Score") -> bool:
        """Whether this fit is better than the other by more than chance or a tracker's lag."""
        return (
            self.hits - other.hits >= max(_LEAST_GAIN * self.in_view, 10)
            and 1 - self.rate <= 0.5 * (1 - other.rate)
            and self.rate >= ENOUGH
        )


class LabelCheck:
    """Keeps an even sample of a recording's labelled frames, to check them at its end."""

    def __init__(self, skeleton: Skeleton, options: SourceOptions) -> None:
        self._skeleton, self._options = skeleton, options
        self._samples: list[_Snapshot] = []
        self._recent: deque[tuple[float, np.ndarray]] = deque(maxlen=200)
        self._stride = 1
        self.frames = 0

    def add(self, frame: Frame, poses: np.ndarray) -> None:
        """Take in a frame and its labelled people (P, J, 3)."""
        entry = (frame.stamp, poses)
        for sample in reversed(self._samples):
            if len(sample.neighbours) >= 400 or abs(frame.stamp - sample.stamp) > _WINDOW:
                break
            sample.neighbours.append(entry)
        self._recent.append(entry)
        if self.frames % self._stride == 0:
            step = -(-frame.camera.width // 640)
            depth = millimetres(frame.depth[::step, ::step])
            camera = frame.camera.decimated(step) if step > 1 else frame.camera
            self._samples.append(_Snapshot(depth, camera, *entry, list(self._recent)))
            if len(self._samples) == 2 * _SAMPLES:
                del self._samples[1::2]
                self._stride *= 2
        self.frames += 1

    @property
    def rate(self) -> float:
        """The share of the labels in view that lie on a body."""
        return self._score(np.eye(3)).rate

    def fault(self) -> str | None:
        """What is likely wrong with the labels, and the remedy; None if they fit."""
        poses = np.concatenate([sample.poses for sample in self._samples])
        plain = self._score(np.eye(3))
        if plain.rate < ENOUGH and (units := self._wrong_units(poses)):
            return units
        cures = [self._wrong_axes(plain), self._wrong_clock()]
        share = f"{plain.rate:.0%} of them are on a body"
        if (best := max(cures, key=lambda cure: cure[0]))[0]:
            return f"{share}. {best[1]}"
        if plain.rate < ENOUGH:
            where = share if plain.in_view else "none is in view"
            return (
                f"{where}. Likely they are in another frame than the bag says, or its TF to the "
                "camera is wrong (see --label-frame and --optical-frame); else their clock is off "
                f"by over {_WINDOW:g} s (--label-offset), or the depth's units are (--depth-scale)"
            )
        if bends_knees_backwards(poses, self._skeleton):
            return (
                "their knees bend backwards, so likely left and right are swapped, or the labels "
                "or the images are mirrored. Left is the person's own; --label-map can swap them"
            )
        return None

    def doubt(self) -> str | None:
        """What may be wrong, though it may also be how the people stood."""
        poses = np.concatenate([sample.poses for sample in self._samples])
        is_open = bends_knees_backwards(poses, self._skeleton) is None
        if is_open and faces_away(poses, self._skeleton, self._samples[0].camera.up):
            return (
                "by the labels, people have their back to the camera throughout. If they faced "
                "it, the labels are mirrored, or their left and right are swapped"
            )
        return None

    def _score(self, axes: np.ndarray) -> _Score:
        size = self._skeleton.size
        masks = [on_body(s.depth, s.camera, s.poses @ axes.T, size) for s in self._samples]
        return _Score(*(sum(int(mask[kind].sum()) for mask in masks) for kind in (0, 1)))

    def _wrong_units(self, poses: np.ndarray) -> str | None:
        poses = poses[np.isfinite(poses[..., 0]).sum(axis=1) > 1]
        if not len(poses):
            return None
        extent = np.median(np.linalg.norm(np.nanmax(poses, 1) - np.nanmin(poses, 1), axis=1))
        ratio = 0.6 * self._skeleton.size / max(extent, 1e-9)
        if 0.2 < ratio < 50:
            return None
        name, unit = min(_UNITS.items(), key=lambda item: abs(np.log(item[1] / ratio)))
        scale = unit * (self._options.label_scale or 1)
        guess = "" if self._options.label_scale else f" {name}"
        return (
            f"a person spans {extent:.4g} m in them, so their units are likely not metres"
            f"{' but' * bool(guess)}{guess}: pass --label-scale {scale:g}"
        )

    def _wrong_axes(self, plain: _Score) -> tuple[float, str]:
        """The hits that other axes would gain, and what that means."""
        tried = [_MIRROR] if plain.rate >= _SOUND else _all_axes()
        score, axes = max(((self._score(a), a) for a in tried), key=lambda pair: pair[0].hits)
        if not score.cures(plain):
            return 0, ""
        order = ", ".join(f"{'-' * int(row.sum() < 0)}{'xyz'[abs(row).argmax()]}" for row in axes)
        if np.linalg.det(axes) < 0:
            cause = "they are mirrored against the images: flip one of the two"
        else:
            cause = (
                "they are in another frame than the optical one (x right, y down, z forward): "
                "see --label-frame and --optical-frame"
            )
        gain = score.hits - plain.hits
        return gain, f"Read as ({order}), {score.rate:.0%} are, so likely {cause}"

    def _wrong_clock(self) -> tuple[float, str]:
        """The hits that a clock offset would gain, and what that means."""
        stamps = [stamp for stamp, _ in self._recent]
        period = max(float(np.median(np.diff(stamps))), 0.01) if stamps[1:] else 1.0
        reach = round(_WINDOW / period)
        # For each lag: labels in view and on a body with it, then the same frames' without it.
        totals = np.zeros((2 * reach + 1, 4))
        for sample in self._samples:
            stamps = [stamp for stamp, poses in sample.neighbours for _ in range(len(poses))]
            lags = np.rint((np.array(stamps) - sample.stamp) / period)
            near = np.abs(lags) <= reach
            poses = np.concatenate([poses for _, poses in sample.neighbours])[near]
            masks = on_body(sample.depth, sample.camera, poses, self._skeleton.size)
            counts = np.zeros((len(totals), 2))
            np.add.at(counts, lags[near].astype(int) + reach, np.stack(masks, -1).sum(axis=1))
            totals += np.c_[counts, counts[reach] * (counts[:, :1] > 0)]
        gains = (totals[:, 1] - totals[:, 3]) * (totals[:, 0] >= 0.25 * totals[reach, 0])
        best = int(gains.argmax())
        score = _Score(*totals[best, :2])
        if not score.cures(_Score(*totals[best, 2:])):
            return 0, ""
        offset = self._options.label_offset - (best - reach) * period
        return gains[best], (
            f"Shifted in time, {score.rate:.0%} are, so likely their clock has an offset: "
            f"pass --label-offset {offset:.2f}"
        )


def _all_axes() -> list[np.ndarray]:
    signs = list(product((1.0, -1.0), repeat=3))
    return [np.diag(sign)[:, order] for order in permutations(range(3)) for sign in signs]
