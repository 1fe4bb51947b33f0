"""Cutting the bodies out of a scene."""

import math
from collections.abc import Iterable

import numpy as np

from ..core.camera import Camera
from ..core.depth import SATURATED
from ..core.errors import SettingError
from ..core.skeleton import BODY, Skeleton
from .grid import CELL_AREA
from .lookout import Lookout
from .scene import KNOWN_TILT, UNKNOWN_TILT, Body, Scene
from .search import MAX_BODIES, POSSIBLE, search
from .segments import connect

_ASKEW = math.tan(math.radians(15))  # a floor that slopes more across the grid turns the grid


def find_bodies(
    depth: np.ndarray,
    camera: Camera,
    skeleton: Skeleton,
    mask: np.ndarray | None = None,
    up: np.ndarray | None = None,
    limits: tuple[int, int] = (1, SATURATED - 1),
    lookout: Lookout | None = None,
) -> list[Body]:
    """Nearest first, among the pixels within `limits` millimetres. A `lookout` saves work."""
    scene = Scene.of(depth, camera, camera.up if up is None else _direction(up), *limits)
    if mask is not None:
        labels, count = _label_mask(scene.metres, scene.grid.sample(_checked(mask, depth.shape)))
    elif skeleton.finder == "nearest":
        labels, count = _label_nearest(scene, skeleton.size)
    else:
        scene = scene.with_floor(UNKNOWN_TILT if up is None else KNOWN_TILT)
        if abs(scene.up[0]) > _ASKEW * -scene.up[1] and scene.up[1] < -0.5:
            scene = Scene.of(depth, camera, scene.grid.to_source @ scene.up, *limits)
            scene = scene.with_floor(KNOWN_TILT)
        people = (body for body in search(scene, lookout) if body.belief > POSSIBLE)
        return _nearest_first(_resized(scene, body, skeleton.size) for body in people)
    areas = np.bincount(labels.ravel(), scene.metres.ravel() ** 2, count) * CELL_AREA
    largest = 1 + np.argsort(-areas[1:], kind="stable")[:MAX_BODIES]
    largest = largest[areas[largest] > (skeleton.size / 25) ** 2]
    return _nearest_first(scene.body(labels, label, skeleton.size) for label in largest)


def _resized(scene: Scene, body: Body, size: float) -> Body | None:
    """The judges read a patch of the bundled body's size, whatever the model's is."""
    if size == BODY.size:
        return body
    patch = scene.patch(body.cells, body.region, size)
    return patch and body._replace(patch=patch)


def _nearest_first(bodies: Iterable[Body | None]) -> list[Body]:
    return sorted(filter(None, bodies), key=lambda body: body.patch.view[3, 0])


def _label_mask(metres: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, int]:
    """A mask with one value besides 0 does not tell people apart, so large steps in depth do."""
    values, labels = np.unique(np.append(0, mask * (metres > 0)), return_inverse=True)
    if len(values) <= 2:
        return connect(metres * (mask != 0), 5.0)
    return labels[1:].reshape(mask.shape).astype(np.int32), len(values)


def _label_nearest(scene: Scene, size: float) -> tuple[np.ndarray, int]:
    """The nearest piece that is no speck, as far as the skeleton reaches from its nearest point."""
    metres = scene.metres
    labels, count = connect(metres, 1.0)
    areas = np.bincount(labels.ravel(), metres.ravel() ** 2 * CELL_AREA, count)
    depths = np.where((areas > (size / 12) ** 2)[labels], metres, np.inf)
    tip = np.unravel_index(depths.argmin(), depths.shape)
    xs, ys = scene.grid.rays
    points = np.dstack([xs * metres, ys[:, None] * metres, metres])
    in_reach = np.linalg.norm(points - points[tip], axis=-1) < 0.55 * size
    return (in_reach & (labels == labels[tip]) & np.isfinite(depths)).astype(np.int32), 2


def _checked(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.asarray(mask)
    if mask.shape != shape:
        raise SettingError(f"the mask has the shape {mask.shape}, but the depth {shape}")
    if mask.dtype.kind not in "biu" or (mask.dtype.kind == "i" and mask.min() < 0):
        raise SettingError("the mask must hold booleans, or 0 for nobody and a number per person")
    return mask


def _direction(up: np.ndarray) -> np.ndarray:
    try:
        vector = np.array(up, np.float64).reshape(3)
    except (TypeError, ValueError) as error:
        raise SettingError(f"up must be three numbers, not {up!r}") from error
    length = math.hypot(*vector)
    if not 0 < length < math.inf:
        raise SettingError(f"up must be a direction, not {up!r}")
    return vector / length
