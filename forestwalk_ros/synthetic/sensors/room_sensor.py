"""What structured-light, stereo and time-of-flight cameras do to a whole scene."""

import numpy as np
from scipy import ndimage

from ...core.camera import Camera
from ..raster import Canvas
from .sensor import random_sensor, sense

# Tags in a room: people from 1, their hair from HAIR + 1, and everything else from THINGS.
HAIR, THINGS = 8, 16
KINDS = ("structured light", "stereo", "time of flight")
_KIND_ODDS = (0.45, 0.35, 0.2)


def sense_room(
    canvas: Canvas, camera: Camera, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """uint16 millimetres, and the tag of what each pixel measured."""
    u, kind = rng.uniform, KINDS[rng.choice(len(KINDS), p=_KIND_ODDS)]
    pixel = camera.fx / 280  # the sensor's lengths are for pixels of this size
    disparity = 1 / np.minimum(canvas.metres, 50)
    shadows = _shadows(disparity * camera.fx * u(0.02, 0.08), rng.random() < 0.5)
    sensor = random_sensor(rng)
    sensor = sensor._replace(raggedness=sensor.raggedness * pixel, dilation=sensor.dilation * pixel)
    if kind == "stereo":  # edges melt into their background, and planes are wavy
        smooth = ndimage.gaussian_filter(disparity, u(0.5, 3) * pixel)
        disparity = np.where(np.abs(smooth - disparity) < u(0.03, 0.2), smooth, disparity)
        disparity += u(0.001, 0.006) * blotches(disparity.shape, u(6, 25) * pixel, rng)
        sensor = sensor._replace(quantum=0.0003, edge_holes=u(1, 4), holes=u(2.5, 5))
        shadows &= rng.random() < 0.5
    elif kind == "time of flight":  # pixels on an edge fly between its two sides
        flying = blotches(disparity.shape, 2, rng) > u(0, 2)
        disparity = np.where(flying, ndimage.uniform_filter(disparity, 2), disparity)
        sensor = sensor._replace(noise=sensor.noise / 3, quantum=0.0001, blur=0.03)
        shadows[:] = False
    else:
        disparity += u(0, 0.002) * blotches(disparity.shape, u(10, 50) * pixel, rng)
    metres = (1 / np.maximum(disparity, 0.02)).astype(np.float32)
    depth, tags = sense(Canvas(metres, canvas.tags), sensor, rng)

    # Dark and shiny things return little, hair among them.
    dullness = np.where(rng.random(256) < 0.1, u(-2, 1.2, 256), -9)
    dullness[:THINGS] = u(-7, -1.6, THINGS) + np.repeat([0, 1], HAIR) * u(0, 6, THINGS)
    dullness[THINGS] = u(-10, -1)
    lost = blotches(depth.shape, u(3, 12) * pixel, rng) < dullness[tags]
    lost |= shadows | (depth > 1000 * u(5, 14)) | (depth < 1000 * u(0.2, 0.6))
    if rng.random() < 0.3:  # depth registered to another camera has an empty border
        top, bottom, left, right = (u(0, 0.07, 4) * camera.height).astype(int) + 1
        lost[:top] = lost[-bottom:] = lost[:, :left] = lost[:, -right:] = True
    return depth * ~lost, tags * ~lost


def _shadows(shift: np.ndarray, to_the_right: bool) -> np.ndarray:
    """The pixels hidden from a projector or second camera, which sees each `shift` further on."""
    flip = np.s_[:, :: -1 if to_the_right else 1]
    seen_at = np.arange(shift.shape[1]) - shift[flip]
    return (np.minimum.accumulate(seen_at[:, ::-1], axis=1)[:, ::-1] < seen_at)[flip]


def blotches(shape: tuple[int, ...], size: float, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise of about unit variance, in blotches of `size` pixels."""

    def spread(length: int) -> np.ndarray:
        knots = np.arange(-1, length / size + 2, dtype=np.float32)
        return np.exp(
            -2 * (np.arange(length, dtype=np.float32)[:, None] / size - knots).clip(-3, 3) ** 2
        )

    rows, columns = map(spread, shape)
    return rows @ rng.standard_normal((rows.shape[1], columns.shape[1]), np.float32) @ columns.T
