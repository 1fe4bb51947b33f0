"""The demo's animation: what the cameras saw, beside a view in 3D of what the nodes answered."""

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..core.camera import Camera
from ..core.depth import millimetres
from ..core.drawing import NEAREST, Colour, depth_picture, draw_skeleton, person_colour
from ..core.person import Person
from ..core.points import points_of
from ..core.rigid import moved_points
from ..core.skeleton import Skeleton

if TYPE_CHECKING:
    from ..ros.player import Answer, Playback

_WIDTH, _HEIGHT = 440, 330  # of each half
_OBLIQUE, _FROM_ABOVE = (-25.0, 24.0), (-10.0, 58.0)  # a view's azimuth and elevation, in degrees
_WHITE, _BLACK, _PALE, _GRID, _BACKGROUND = ((grey,) * 3 for grey in (255, 0, 200, 56, 24))
_PATH, _OLD_PATH = (70, 235, 255), (40, 165, 190)
_WALKS_SHOWN = 6  # frames: one frame's walks are only centimetres long
_NOISE = 0.03  # of the depth: a smaller change is not drawn
_HOLE_FRAMES = 3  # nor is a hole that closes sooner


def write_animation(path: Path, playback: "Playback", poses: Mapping[str, np.ndarray]) -> None:
    """A GIF. `poses` lead from each camera to the fused people's frame; without, one is shown."""
    pictures = _fused(playback, poses) if poses else _single(playback)
    answers = next(iter(playback.answers.values()))
    ids = {who.id for people in playback.fused or [a.people for a in answers] for who in people}
    colours = [_PATH, _OLD_PATH, _WHITE, *((grey,) * 3 for grey in range(0, 256, 8))]
    colours += map(person_colour, sorted(ids))
    palette = Image.new("P", (1, 1))  # one for all frames, so that only what moves is stored
    palette.putpalette(np.ravel(colours[:256]).tolist())
    first, *others = (one.quantize(palette=palette, dither=0) for one in pictures)  # type: ignore[arg-type]
    gaps = np.diff([answer.frame.stamp for answer in answers]) if others else [1]
    milliseconds = 10 * round(100 * float(np.clip(np.median(gaps), 0.02, 0.5)))  # a GIF's unit
    first.save(path, "GIF", save_all=True, append_images=others, duration=milliseconds, loop=0)


def _single(playback: "Playback") -> Iterator[Image.Image]:
    (answers,), skeleton = playback.answers.values(), playback.skeleton
    pose, span = _levelled(answers), _span(answers)
    joints = moved_points(_joints([answer.people for answer in answers]), pose)
    stage = _Stage(skeleton, joints, *_OBLIQUE)
    walks: deque[list[list[float]]] = deque(maxlen=_WALKS_SHOWN)
    for answer, depth in zip(answers, _steadied(answers), strict=True):
        camera, people = answer.frame.camera, answer.people
        seen, project = _seen(depth, camera, span, (_WIDTH, _HEIGHT))
        _draw_people(seen, [project(who.joints) for who in people], people, skeleton)
        solid = stage.picture(moved_points(_points(depth, camera), pose))
        pixels = [stage.project(moved_points(who.joints, pose)) for who in people]
        walks.append(stage.project(moved_points(answer.steps, pose)).reshape(-1, 4).tolist())
        pen = ImageDraw.Draw(solid)
        for step in chain(*walks):
            pen.line(step, _OLD_PATH)
        _draw_people(solid, pixels, people, skeleton, labels=False)
        for step in walks[-1]:
            pen.line(step, _PATH, 2)
        _label(solid, (4, 4), "the walkers' paths", _PATH)
        yield _tiled([seen, solid], 2)


def _fused(playback: "Playback", poses: Mapping[str, np.ndarray]) -> Iterator[Image.Image]:
    skeleton, places = playback.skeleton, np.array([pose[:3, 3] for pose in poses.values()])
    stage = _Stage(skeleton, np.vstack([_joints(playback.fused), places]), *_FROM_ABOVE)
    across = math.ceil(math.sqrt(len(poses)))
    size = _WIDTH // across, _HEIGHT // across
    spans = {name: _span(answers) for name, answers in playback.answers.items()}
    depths = {name: _steadied(answers) for name, answers in playback.answers.items()}
    for number, people in enumerate(playback.fused):
        tiles, points = [], []
        for name, pose in poses.items():
            answer, depth = playback.answers[name][number], next(depths[name])
            tile, project = _seen(depth, answer.frame.camera, spans[name], size)
            for who in answer.people:  # in one colour, as each camera has ids of its own
                draw_skeleton(tile, project(who.joints), skeleton, _OLD_PATH, 1)
            _label(tile, (2, 2), name, _BLACK)
            tiles.append(tile)
            points.append(moved_points(_points(depth, answer.frame.camera), pose))
        solid = stage.picture(np.vstack(points))
        for name, pose in poses.items():
            stage.draw_camera(solid, name, pose)
        _draw_people(solid, [stage.project(who.joints) for who in people], people, skeleton)
        yield _tiled([_tiled(tiles, across), solid], 2)


class _Stage:
    """A fixed parallel view that holds `places` (N, 3), in a frame whose floor is z = 0."""

    def __init__(
        self, skeleton: Skeleton, places: np.ndarray, azimuth: float, elevation: float
    ) -> None:
        a, e, self._size = math.radians(azimuth), math.radians(elevation), skeleton.size
        right = np.array([math.cos(a), math.sin(a), 0])
        ahead = np.array([-math.sin(a) * math.cos(e), math.cos(a) * math.cos(e), -math.sin(e)])
        self._axes = np.array([right, np.cross(ahead, right), ahead])
        places = places if len(places) else self._size * np.array([(-1.0, 0, 0), (1, 2, 1)])
        flat = places @ self._axes[:2].T
        low, high = flat.min(axis=0) - self._size / 8, flat.max(axis=0) + self._size / 8
        self._scale = min((_WIDTH, _HEIGHT) / (high - low))
        self._shift = np.array([_WIDTH, _HEIGHT]) / 2 - self._scale * (low + high) / 2
        # Much farther out there would be walls, which hide the rest.
        self._low = places.min(axis=0)[:2] - self._size / 4
        self._high = places.max(axis=0)[:2] + self._size / 4

    def project(self, points: np.ndarray) -> np.ndarray:
        """Pixels (..., 2)."""
        return points @ self._axes[:2].T * self._scale + self._shift

    def picture(self, points: np.ndarray) -> Image.Image:
        """A grid for the floor, and the points that stand on it, the higher the lighter."""
        picture = Image.new("RGB", (_WIDTH, _HEIGHT), _BACKGROUND)
        (west, south), (east, north) = self._low, self._high
        lines = [((x, south, 0), (x, north, 0)) for x in np.linspace(west, east, 9)]
        lines += [((west, y, 0), (east, y, 0)) for y in np.linspace(south, north, 9)]
        for line in self.project(np.array(lines)).reshape(-1, 4).tolist():
            ImageDraw.Draw(picture).line(line, _GRID)
        heights = points[:, 2] / self._size
        inside = ((points[:, :2] > self._low) & (points[:, :2] < self._high)).all(axis=1)
        points = points[inside & (heights > 0.025) & (heights < 0.8)]
        points = points[np.argsort(-points @ self._axes[2])]  # the nearest are drawn last
        x, y = self.project(points).astype(int).T
        shown = (x >= 0) & (x < _WIDTH) & (y >= 0) & (y < _HEIGHT)
        pixels = np.array(picture)
        pixels[y[shown], x[shown]] = (104 + 96 * points[shown, 2:] / self._size) // 16 * 16
        return Image.fromarray(pixels)

    def draw_camera(self, picture: Image.Image, name: str, pose: np.ndarray) -> None:
        """A small pyramid that opens the way it looks."""
        corners = np.array([(0, 0, 0), (-4, -3, 6), (4, -3, 6), (4, 3, 6), (-4, 3, 6)]) / 16
        pixels = self.project(moved_points(corners, pose))
        route = pixels[[0, 1, 2, 0, 3, 4, 0, 2, 3, 4, 1]]
        ImageDraw.Draw(picture).line(route.ravel().tolist(), _PALE)
        _label(picture, pixels[0] + (-30, -22), name, _BACKGROUND)


def _joints(frames: Sequence[Sequence[Person]]) -> np.ndarray:
    return np.vstack([np.empty((0, 3)), *(who.joints for people in frames for who in people)])


def _levelled(answers: "Sequence[Answer]") -> np.ndarray:
    """The 4×4 from the optical frame to one with z up from the floor, or from the lowest joint."""
    floors = [who.floor for one in answers for who in one.people if who.floor is not None]
    plane = np.median(floors, axis=0) if floors else np.r_[answers[0].frame.camera.up, 0.0]
    up = plane[:3] / np.linalg.norm(plane[:3])
    right = np.cross((0, -1e-3, 1), up)  # also for a camera that looks straight down
    right /= np.linalg.norm(right)
    pose = np.eye(4)
    pose[:3, :3] = right, np.cross(up, right), up
    heights = _joints([answer.people for answer in answers]) @ up
    pose[2, 3] = plane[3] if floors else -heights.min(initial=0)
    return pose


def _span(answers: "Sequence[Answer]") -> tuple[float, float] | None:
    """The depths from light to dark: one scale for all frames, around the people."""
    depths = _joints([answer.people for answer in answers])[:, 2]
    if not len(depths):
        return None
    near, far = np.percentile(depths, [2, 98])
    return 0.8 * near, 1.4 * far


def _steadied(answers: "Sequence[Answer]") -> Iterator[np.ndarray]:
    """The depth in millimetres, without the flicker that would make the file ten times as large."""
    shown: np.ndarray = np.zeros(0)
    for answer in answers:
        depth = millimetres(answer.frame.depth)
        if depth.shape != shown.shape:
            shown, missing = depth, np.zeros(depth.shape, int)
        missing = (missing + 1) * (depth == 0)
        has_moved = np.abs(depth.astype(int) - shown) > _NOISE * depth
        shown = np.where(np.where(missing, missing >= _HOLE_FRAMES, has_moved), depth, shown)
        yield shown


def _points(depth: np.ndarray, camera: Camera) -> np.ndarray:
    """About as dense as a picture needs them."""
    return points_of(depth, camera, math.ceil(camera.width / _WIDTH))


def _seen(
    depth: np.ndarray, camera: Camera, span: tuple[float, float] | None, size: tuple[int, int]
) -> tuple[Image.Image, Any]:
    """The depth, upright and fitted into `size`, and a function from joints to its pixels."""
    upright = depth_picture(depth, span).rotate(-camera.roll, expand=True)
    scale = min(size[0] / upright.width, size[1] / upright.height)
    fitted = max(round(upright.width * scale), 1), max(round(upright.height * scale), 1)
    picture = Image.new("RGB", size)
    corner = (size[0] - fitted[0]) // 2, (size[1] - fitted[1]) // 2
    picture.paste(upright.resize(fitted, NEAREST), corner)
    cosine, sine = math.cos(math.radians(camera.roll)), math.sin(math.radians(camera.roll))
    turn = scale * np.array([(cosine, sine), (-sine, cosine)])
    before, after = (np.array([camera.width, camera.height]) - 1) / 2, (np.array(size) - 1) / 2
    return picture, lambda joints: (camera.project(joints) - before) @ turn + after


def _draw_people(
    picture: Image.Image,
    pixels: Sequence[np.ndarray],
    people: Sequence[Person],
    skeleton: Skeleton,
    labels: bool = True,
) -> None:
    for who, joints in reversed(list(zip(people, pixels, strict=True))):  # the nearest on top
        draw_skeleton(picture, joints, skeleton, person_colour(who.id))
        if labels and np.isfinite(joints).all():
            words = [str(who.id), *[who.posture] * (who.posture != "other")]
            text = " ".join(words) + ", waving" * ("waving" in who.gestures)
            place = np.median(joints[:, 0]) - _font().getlength(text) / 2, joints[:, 1].min() - 32
            _label(picture, place, text, person_colour(who.id))


def _label(picture: Image.Image, place: Any, text: str, outline: Colour) -> None:
    size = round(_font().getlength(text)) + 9, 18
    x, y = np.clip(place, 0, np.subtract(picture.size, size) - 1).astype(int).tolist()
    pen = ImageDraw.Draw(picture)
    pen.rectangle([x, y, x + size[0], y + size[1]], _BLACK, outline)
    pen.text((x + 5, y + 1), text, _WHITE, _font())


@cache
def _font() -> Any:
    try:
        return ImageFont.load_default(13)
    except TypeError:  # before Pillow 10.1 it has one size
        return ImageFont.load_default()


def _tiled(tiles: Sequence[Image.Image], across: int) -> Image.Image:
    width, height = (max(sides) for sides in zip(*(tile.size for tile in tiles), strict=True))
    sheet = Image.new("RGB", (across * width, math.ceil(len(tiles) / across) * height))
    for number, tile in enumerate(tiles):
        sheet.paste(tile, (number % across * width, number // across * height))
    return sheet
