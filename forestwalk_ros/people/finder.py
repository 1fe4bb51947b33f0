"""Cutting the bodies out of a scene."""

import math
from typing import NamedTuple

import numpy as np

from ..camera import Camera
from ..depth import SATURATED, millimetres
from ..errors import SettingError
from ..forest.people_forests import PeopleForests, load_people_forests
from ..jit import kernel
from ..skeleton import Skeleton
from .classify import SPACING, classify
from .floor import above_floor, find_floor
from .grid import FOCAL, Grid, grid_for
from .grouping import group, outline
from .patch import Patch, make_patch
from .probing import scene_picture
from .segments import connect, gap
from .verify import anchors, cues, opinion

MAX_BODIES = 64
# How far the floor's normal may be from `up`: when that is measured, and when it is assumed.
_KNOWN_TILT, _UNKNOWN_TILT = math.cos(math.radians(15)), math.cos(math.radians(55))
_ASKEW = math.tan(math.radians(15))  # a floor that slopes more across the grid turns the grid
# In the floor's roughness: what is lower joins no two surfaces, and what is lower is no foot.
_CLEAR_OF_THE_FLOOR, _SOLE = 1.5, 0.6
_LEAST_AREA = 0.1  # square metres: half of a child, or of an adult from the side
_CELL_AREA = 1 / FOCAL**2


class Scene(NamedTuple):
    """A depth image on its grid. Directions are in the grid's frame."""

    grid: Grid
    cells: np.ndarray  # uint16 millimetres
    metres: np.ndarray  # float32; 0 where there is no reading in range
    up: np.ndarray
    floor: np.ndarray = np.zeros(4)


class Body(NamedTuple):
    cells: np.ndarray  # uint16 millimetres on the grid, 0 off the body
    grid: Grid
    patch: Patch  # whose view is in the optical frame
    belief: float = math.inf  # log odds that it is a person and no furniture

    def cut_out(self, depth: np.ndarray) -> np.ndarray:
        """The full image in millimetres, with all but this body 0."""
        return _near_to(millimetres(depth), self.grid.enlarge(self.cells))


def find_bodies(
    depth: np.ndarray,
    camera: Camera,
    skeleton: Skeleton,
    *,
    mask: np.ndarray | None = None,
    up: np.ndarray | None = None,
    near: int = 1,
    far: int = SATURATED - 1,
    least_belief: float = 0.0,
) -> list[Body]:
    """Nearest first, among the pixels from `near` to `far` millimetres."""
    hint = camera.up if up is None else _direction(up)
    scene = _scene(depth, camera, hint, near, far)
    if mask is not None:
        labels, count = _label_mask(scene.metres, scene.grid.sample(_checked(mask, depth.shape)))
    elif skeleton.finder == "nearest":
        labels, count = _label_nearest(scene, skeleton.size)
    else:
        scene = with_floor(scene, _UNKNOWN_TILT if up is None else _KNOWN_TILT)
        if abs(scene.up[0]) > _ASKEW * -scene.up[1] and scene.up[1] < -0.5:
            scene = _scene(depth, camera, scene.grid.to_source @ scene.up, near, far)
            scene = with_floor(scene, _KNOWN_TILT)
        forests, picture = load_people_forests(), scene_picture(scene.metres, scene.grid.in_view)
        people = []
        for body, area, chance in candidates(scene, forests, skeleton.size, picture):
            pixels = body.patch.pixels
            judged = opinion(pixels, picture, anchors(pixels, body.cells), forests.judges)
            people.append(body._replace(belief=float(forests.verdict @ cues(judged, area, chance))))
        return _nearest_first([body for body in people if body.belief > least_belief])
    areas = np.bincount(labels.ravel(), scene.metres.ravel() ** 2, count) * _CELL_AREA
    largest = 1 + np.argsort(-areas[1:], kind="stable")[:MAX_BODIES]
    largest = largest[areas[largest] > (skeleton.size / 25) ** 2]
    bodies = (_body(scene, labels, label, skeleton.size) for label in largest)
    return _nearest_first([body for body in bodies if body])


def with_floor(scene: Scene, min_cosine: float = _UNKNOWN_TILT) -> Scene:
    floor = find_floor(scene.metres, scene.grid.rays, scene.up, min_cosine, _CELL_AREA)
    return scene._replace(floor=floor, up=floor[:3]) if floor[3] else scene


def candidates(
    scene: Scene, forests: PeopleForests, size: float, picture: np.ndarray
) -> list[tuple[Body, float, float]]:
    """What may be people, each with its area and the mean chance of its points."""
    metres, rays, floor = scene.metres, scene.grid.rays, scene.floor
    things = above_floor(metres, rays, floor, _CLEAR_OF_THE_FLOOR)
    depths = things[::SPACING, ::SPACING].copy()
    answers = classify(picture, depths, forests.gate, forests.points, forests.centres)
    surfaces, count = connect(things, 1.0)
    owners, summaries = group(
        answers, depths, rays, surfaces[::SPACING, ::SPACING].copy(), count, MAX_BODIES
    )
    labels = outline(owners, depths, above_floor(metres, rays, floor, _SOLE))
    return [
        (body, area, chance)
        for label, (area, chance) in enumerate(summaries.tolist(), 1)
        if area > _LEAST_AREA and (body := _body(scene, labels, label, size))
    ]


def lattice_depths(scene: Scene) -> np.ndarray:
    things = above_floor(scene.metres, scene.grid.rays, scene.floor, _CLEAR_OF_THE_FLOOR)
    return things[::SPACING, ::SPACING].copy()


def _scene(depth: np.ndarray, camera: Camera, up: np.ndarray, near: int, far: int) -> Scene:
    grid = grid_for(camera, up)
    cells = millimetres(grid.sample(depth))
    return Scene(grid, cells, _metres(cells, grid.in_view, near, far), up @ grid.to_source)


def _body(scene: Scene, labels: np.ndarray, label: int, size: float) -> Body | None:
    cells = _only(scene.cells, labels, label)
    patch = make_patch(millimetres(cells), scene.grid.camera.lens, scene.up, size)
    if patch is None:
        return None
    patch.view[:3] = patch.view[:3] @ scene.grid.to_source.T
    return Body(cells, scene.grid, patch)


def _nearest_first(bodies: list[Body]) -> list[Body]:
    return sorted(bodies, key=lambda body: body.patch.view[3, 0])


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
    areas = np.bincount(labels.ravel(), metres.ravel() ** 2 * _CELL_AREA, count)
    depths = np.where((areas > (size / 12) ** 2)[labels], metres, np.inf)
    tip = np.unravel_index(depths.argmin(), depths.shape)
    points = np.dstack([*(scene.grid.rays * metres), metres])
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


@kernel
def _metres(cells: np.ndarray, in_view: np.ndarray, near: int, far: int) -> np.ndarray:
    result = np.empty(cells.shape, np.float32)
    source, seen, target = cells.ravel(), in_view.ravel(), result.ravel()
    for i in range(len(source)):
        usable = (near <= source[i]) & (source[i] <= far) & seen[i]
        target[i] = np.float32(source[i] * usable) * np.float32(0.001)
    return result


@kernel
def _only(cells: np.ndarray, labels: np.ndarray, label: int) -> np.ndarray:
    result = np.empty(cells.shape, np.uint16)
    source, numbers, target = cells.ravel(), labels.ravel(), result.ravel()
    for i in range(len(source)):
        target[i] = source[i] * (numbers[i] == label)
    return result


@kernel
def _near_to(depth: np.ndarray, expected: np.ndarray) -> np.ndarray:
    result = np.zeros(depth.shape, np.uint16)
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            z = expected[y, x] / 1000
            if z and abs(depth[y, x] / 1000 - z) < gap(z):
                result[y, x] = depth[y, x]
    return result
