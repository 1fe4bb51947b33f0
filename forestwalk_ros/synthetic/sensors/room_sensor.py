"""What structured-light, stereo and time-of-flight cameras do to a whole scene."""

import numpy as np
from scipy import ndimage

from ...core.camera import Camera
from ...core.skeleton import JOINTS
from ..raster import Canvas, Figure
from .sensor import random_sensor, sense

# A pixel's tag tells what it is made of. Below FIRST_THING it is a person's number, plus _PEOPLE
# times their material. FIRST_THING is the floor.
_SKIN, _HAIR, _JACKET, _TROUSERS = range(4)
_PEOPLE = 16
FIRST_THING = 4 * _PEOPLE
KINDS = ("structured light", "stereo", "time of flight", "simulator")
_KIND_ODDS = (0.46, 0.33, 0.17, 0.04)


def _materials() -> np.ndarray:
    """By body part: none, then around each joint, along its bone, and past it."""
    clothes = [_TROUSERS if name.endswith(("knee", "ankle")) else _JACKET for name in JOINTS]
    materials = np.array([_JACKET, *clothes * 3], np.int32)
    materials[
        [1 + 2 * len(JOINTS) + JOINTS.index(f"{side}_wrist") for side in ("left", "right")]
    ] = _SKIN
    materials[[1, 1 + len(JOINTS), 1 + 2 * len(JOINTS)]] = _SKIN, _SKIN, _HAIR
    return materials


_MATERIALS = _materials()


def worn_by(figure: Figure, number: int) -> Figure:
    """With its body parts replaced by the tags of a room's person, who is numbered from 1."""
    faces = figure.faces.copy()
    faces[:, 3] = number + _PEOPLE * _MATERIALS[faces[:, 3]]
    return figure._replace(faces=faces)


def owners_of(tags: np.ndarray) -> np.ndarray:
    """Per pixel, the number of its person, or 0."""
    return (tags % _PEOPLE) * (tags < FIRST_THING)


def sense_room(
    canvas: Canvas, camera: Camera, rng: np.random.Generator, reach: float = 5.0
) -> tuple[np.ndarray, np.ndarray]:
    """uint16 millimetres, and the tag that each pixel measured. It sees `reach` metres or more."""
    u, kind = rng.uniform, KINDS[rng.choice(len(KINDS), p=_KIND_ODDS)]
    if kind == "simulator":
        is_near = canvas.metres < u(reach, 25)
        return np.where(is_near, canvas.metres * 1000, 0).astype(np.uint16), canvas.tags * is_near
    pixel, shape = camera.fx / 280, canvas.tags.shape  # the sensor's lengths are for such pixels
    disparity = 1 / np.minimum(canvas.metres, 50)
    lost = shadows(disparity * camera.fx * u(0.02, 0.08), rng.random() < 0.5)
    sensor = random_sensor(rng)
    sensor = sensor._replace(raggedness=sensor.raggedness * pixel, dilation=sensor.dilation * pixel)
    if kind == "stereo":  # edges melt into their background, and planes are wavy
        smooth = ndimage.gaussian_filter(disparity, u(0.5, 3.5) * pixel, truncate=2.5)
        disparity = np.where(np.abs(smooth - disparity) < u(0.03, 0.25), smooth, disparity)
        waves = blotches(shape, u(4, 25) * pixel, rng, tall=rng.choice([1, 1, 4]))
        disparity += rng.triangular(0.0005, 0.001, 0.009 if reach < 7 else 0.004) * waves
        sensor = sensor._replace(quantum=0.0003, edge_holes=u(1, 4), holes=u(2.5, 5))
        lost &= rng.random() < 0.5
    elif kind == "time of flight":  # pixels on an edge fly between its two sides
        flying = blotches(shape, 2, rng) > u(0, 2)
        disparity = np.where(flying, ndimage.uniform_filter(disparity, 2), disparity)
        sensor = sensor._replace(noise=sensor.noise / 3, quantum=0.0001, blur=0.03)
        lost = _unlit(disparity, rng)
    else:
        disparity += u(0, 0.002) * blotches(shape, u(3, 40) * pixel, rng, tall=rng.choice([1, 9]))
        sensor = sensor._replace(blur=sensor.blur * u(1, 2.5))
    metres = (1 / np.maximum(disparity, 0.02)).astype(np.float32)
    depth, tags = sense(Canvas(metres, canvas.tags), sensor, rng)

    patches = blotches(shape, u(3, 12) * pixel, rng)
    lost |= patches < _dullness(rng).take(tags)
    lost |= (metres * (1 + 0.03 * patches) > u(reach, max(reach + 2, 14))) | (metres < u(0.2, 0.5))
    if rng.random() < 0.3:  # a floor returns little at a grazing angle
        lost |= (tags == FIRST_THING) & (metres * (1 + 0.15 * patches) > u(2, 6))
    if rng.random() < 0.3:
        lost |= _registration_gaps(shape, rng)
    return depth * ~lost, tags * ~lost


def _dullness(rng: np.random.Generator) -> np.ndarray:
    """By tag, the standard deviations of a smooth field below which there is no reading."""
    u = rng.uniform
    dullness = np.where(rng.random(256) < 0.1, u(-2, 1.2, 256), -9).astype(np.float32)
    people = dullness[:FIRST_THING].reshape(-1, _PEOPLE)
    people[:] = u(-7, -1.6, _PEOPLE)
    people[_HAIR] += u(0, 6, _PEOPLE)
    people[_JACKET:] = np.where(
        rng.random((2, _PEOPLE)) < 0.08, u(-1.2, 0.4, (2, _PEOPLE)), people[_JACKET:]
    )
    return dullness


def _unlit(disparity: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A time-of-flight camera loses single pixels where its light is weak: far away, in corners."""
    y, x = (np.linspace(-1, 1, length, dtype=np.float32) ** 2 for length in disparity.shape)
    light = disparity * (1 - rng.uniform(0, 0.48) * (x + y[:, None]))
    return light * (1 + 0.5 * rng.random(disparity.shape, np.float32)) < rng.uniform(0, 0.13)


def _registration_gaps(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Depth that is registered to another camera has an empty border, and perhaps empty lines."""
    lost = np.zeros(shape, bool)
    top, bottom, left, right = (rng.uniform(0, 0.07, 4) * shape[0]).astype(int) + 1
    lost[:top] = lost[-bottom:] = lost[:, :left] = lost[:, -right:] = True
    if rng.random() < 0.2:
        every = rng.integers(2, 12)
        lost[::every] = lost[:, ::every] = True
    return lost


def shadows(shift: np.ndarray, to_the_right: bool) -> np.ndarray:
    """The pixels hidden from a projector or second camera, which sees each `shift` further on."""
    flip = np.s_[:, :: -1 if to_the_right else 1]
    seen_at = np.arange(shift.shape[1], dtype=np.float32) - shift[flip]
    return (np.minimum.accumulate(seen_at[:, ::-1], axis=1)[:, ::-1] < seen_at)[flip]


def blotches(
    shape: tuple[int, ...], size: float, rng: np.random.Generator, tall: float = 1
) -> np.ndarray:
    """Smooth noise of about unit variance, in blotches `size` pixels wide and `tall` times that."""

    def spread(length: int, width: float) -> np.ndarray:
        knots = np.arange(-1, length / width + 2, dtype=np.float32)
        places = np.arange(length, dtype=np.float32)[:, None] / np.float32(width)
        return np.exp(-2 * (places - knots).clip(-3, 3) ** 2)

    rows, columns = spread(shape[0], size * tall), spread(shape[1], size)
    return rows @ rng.standard_normal((rows.shape[1], columns.shape[1]), np.float32) @ columns.T
