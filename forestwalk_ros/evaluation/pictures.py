"""A labelled body with an estimate drawn over it, as the camera saw it and from the side."""

from collections.abc import Callable
from itertools import compress

import numpy as np
from PIL import Image

from ..core.depth import millimetres
from ..core.drawing import NEAREST, depth_picture, draw_skeleton
from ..core.patch import AHEAD, DOWN, aim
from ..core.points import points_of
from ..core.skeleton import Skeleton
from .evaluate import Miss

LABEL, ESTIMATE = (60, 170, 255), (255, 130, 30)
_SIDE, _COARSE = 360, 180  # pixels: of a picture, and of the points in a side view
_HALF = 0.47  # of the skeleton's size, from a picture's middle to its edge


def from_the_front(miss: Miss, skeleton: Skeleton) -> Image.Image:
    """The image around the body. What is not the body is dimmed."""
    body, camera, centre = miss.example.depth, miss.example.camera, _centre(miss)
    half = min(max(round(_HALF * skeleton.size * camera.fx / centre[2]), 8), max(body.shape))
    left, top = (round(at) - half for at in camera.project(centre).clip(0, body.shape[::-1]))
    whole, own = (
        np.pad(millimetres(image), half)[top + half :, left + half :][: 2 * half, : 2 * half]
        for image in (miss.surroundings, body)
    )
    near, far = centre[2] - 0.15 * skeleton.size, centre[2] + 0.25 * skeleton.size
    around = np.array(depth_picture(whole)) // 2 + 8
    picture = np.where(own[..., None] > 0, np.array(depth_picture(own, (near, far))), around)

    def pixels(joints: np.ndarray) -> np.ndarray:
        return (camera.project(joints) - (left, top) + 0.5) / (2 * half)

    return _with_joints(Image.fromarray(picture), miss, skeleton, pixels)


def from_the_side(miss: Miss, skeleton: Skeleton) -> Image.Image:
    """The body's points at the same scale, with the camera to the left."""
    camera, (x, y, z) = miss.example.camera, _centre(miss)
    view, span = aim(x / z, y / z, z, camera.up, 1.0), 2 * _HALF * skeleton.size

    def pixels(points: np.ndarray) -> np.ndarray:
        return (points - (x, y, z)) @ view[[AHEAD, DOWN]].T / span + 0.5

    places = np.floor(pixels(points_of(miss.example.depth, camera)) * _COARSE).astype(int)
    columns, rows = places[((places >= 0) & (places < _COARSE)).all(axis=1)].T
    greys = np.full((_COARSE, _COARSE, 3), 16, np.uint8)
    greys[rows, columns] = 190
    return _with_joints(Image.fromarray(greys), miss, skeleton, pixels)


def _centre(miss: Miss) -> np.ndarray:
    points = points_of(miss.example.depth, miss.example.camera)
    return np.median(points, axis=0) if len(points) else np.array([0.0, 0.0, 1.0])


def _with_joints(
    picture: Image.Image, miss: Miss, skeleton: Skeleton, shares: Callable[[np.ndarray], np.ndarray]
) -> Image.Image:
    """`shares` places points (N, 3) in the picture, from 0 to 1."""
    picture = picture.resize((_SIDE, _SIDE), NEAREST)
    for joints, colour in ((miss.example.joints, LABEL), (miss.joints, ESTIMATE)):
        if joints is not None:
            is_known = np.isfinite(joints[:, 0])
            known = skeleton.subset(list(compress(skeleton.names, is_known)))
            draw_skeleton(picture, _SIDE * shares(joints[is_known]), known, colour, 3)
    return picture
