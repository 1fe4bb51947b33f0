"""Skeletons drawn over depth, for the debug image, videos and reports."""

import colorsys
from collections.abc import Iterable
from itertools import compress, cycle

import numpy as np
from PIL import Image, ImageDraw

from .camera import Camera
from .depth import SATURATED, along_axis, check_depth, millimetres
from .person import Person
from .skeleton import Skeleton

Colour = tuple[int, int, int]
NEAREST = 0  # resampling; its name has moved between versions of Pillow

_NO_READING, _FAR, _NEAR = 16, 45, 235  # greys
_GOLDEN = 0.618034  # hues this far apart never repeat, and neighbours differ most


def person_colour(person_id: int) -> Colour:
    """A bright colour (red, green, blue; 0 to 255) that depends on the id alone."""
    red, green, blue = colorsys.hsv_to_rgb((0.08 + _GOLDEN * (person_id - 1)) % 1, 0.7, 1.0)
    return round(255 * red), round(255 * green), round(255 * blue)


def draw_people(
    depth: np.ndarray, camera: Camera, people: Iterable[Person], skeleton: Skeleton
) -> np.ndarray:
    """An RGB image (height, width, 3): near is light, and each person has their own colour."""
    picture, palette = paletted_people(depth, camera, people, skeleton)
    picture.putpalette(palette.tobytes())
    return np.array(picture.convert("RGB"))


def paletted_people(
    depth: np.ndarray, camera: Camera, people: Iterable[Person], skeleton: Skeleton
) -> tuple[Image.Image, np.ndarray]:
    """As `draw_people`, in a byte a pixel: an image of indices, and their colours (256, 3)."""
    check_depth(depth, camera)
    axial = along_axis(depth, camera)[0]
    picture, palette = _grey_picture(axial, _FIXED_GREYS), _GREY_PALETTE.copy()
    for person, index in zip(people, cycle(_SPARE_GREYS)):
        palette[index] = person_colour(person.id)
        draw_skeleton(picture, camera.project(person.joints), skeleton, index)
    return picture, palette


def depth_picture(depth: np.ndarray, span: tuple[float, float] | None = None) -> Image.Image:
    """Depth in greys, from light to dark over `span` (metres).

    Without a span the scale is fixed, so that a video does not flicker.
    """
    greys = _FIXED_GREYS if span is None else _greys((_METRES - span[0]) / (span[1] - span[0]))
    return _grey_picture(depth, greys).convert("RGB")


def draw_skeleton(
    picture: Image.Image,
    pixels: np.ndarray,
    skeleton: Skeleton,
    colour: Colour | int,
    width: int = 0,
) -> None:
    """Draw joints at `pixels` (joints, 2) and the bones between them. NaN rows are left out."""
    pen = ImageDraw.Draw(picture)
    width = width or max(2, round(max(picture.size) / 220))
    # A joint at the lens projects to infinity, and Pillow would walk the whole line.
    usable = (np.abs(pixels) < 4 * max(picture.size)).all(axis=1).tolist()
    points = pixels.tolist()
    for parent, child in skeleton.bones:
        if usable[parent] and usable[child]:
            pen.line([*points[parent], *points[child]], colour, width)
    for x, y in compress(points, usable):
        pen.ellipse([x - width, y - width, x + width, y + width], "white", colour)


def _grey_picture(depth: np.ndarray, greys: np.ndarray) -> Image.Image:
    return Image.fromarray(greys.take(millimetres(depth)))


def _greys(farness: np.ndarray) -> np.ndarray:
    greys = (_NEAR - (_NEAR - _FAR) * np.clip(farness, 0, 1)).astype(np.uint8)
    greys[[0, SATURATED]] = _NO_READING
    return greys


_METRES = np.arange(SATURATED + 1) / 1000
_FIXED_GREYS = _greys(np.sqrt(_METRES / 8))
_GREY_PALETTE = np.arange(256, dtype=np.uint8).repeat(3).reshape(256, 3)
_SPARE_GREYS = [*range(_NO_READING), *range(_NO_READING + 1, _FAR), *range(_NEAR + 1, 255)]
