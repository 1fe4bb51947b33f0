"""What a real depth camera does to a perfect image."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...core.jit import kernel
from ..raster import Canvas

_TILE = 512  # side of the noise texture, a power of two


class Sensor(NamedTuple):
    """Lengths in the image are pixels. Depth errors are metres at 1 m and grow with its square."""

    noise: float = 0.001  # standard deviation
    quantum: float = 0.0028  # the step between readings; this one is a Kinect's
    raggedness: float = 0.5  # standard deviation of the sideways error
    dilation: float = 0.3  # how far near things spread over their background
    blur: float = 0.08  # neighbours within this many metres of a pixel are averaged with it
    holes: float = 2.9  # in standard deviations of a smooth field: lower makes more
    edge_holes: float = 1.0  # the same at edges and on steep slopes


def random_sensor(rng: np.random.Generator) -> Sensor:
    """Anything from a clean time-of-flight camera to a coarse stereo one."""
    return Sensor(
        noise=rng.uniform(0.0002, 0.0016),
        quantum=rng.choice([0.0003, 0.0015, 0.0028, 0.0028]),
        raggedness=rng.uniform(0.1, 0.8),
        dilation=rng.uniform(0, 1.3),
        blur=rng.uniform(0.02, 0.16),
        holes=rng.uniform(2.2, 4.5),
        edge_holes=rng.uniform(0.3, 3.0),
    )


def sense(
    canvas: Canvas, sensor: Sensor, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """uint16 millimetres, and the tag of what each pixel measured."""
    result, tags = np.zeros(canvas.tags.shape, np.uint16), np.zeros_like(canvas.tags)
    filled = np.isfinite(canvas.metres)
    rows, columns = np.flatnonzero(filled.any(axis=1)), np.flatnonzero(filled.any(axis=0))
    if len(rows):
        box = np.s_[max(rows[0] - 4, 0) : rows[-1] + 5, max(columns[0] - 4, 0) : columns[-1] + 5]
        offsets = rng.integers(0, _TILE, (5, 2))
        sensor = Sensor(*map(float, sensor))
        clean = (image[box].copy() for image in canvas)
        result[box], tags[box] = _sense(*clean, sensor, *_textures(), offsets)
    return result, tags


@cache
def _textures() -> tuple[np.ndarray, np.ndarray]:
    """Fine and coarse tiles of smooth noise with unit variance; real errors come in blotches."""
    spectrum = np.fft.fft2(np.random.default_rng(0).normal(size=(_TILE, _TILE)))
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(_TILE)] * 2))
    fine, coarse = (
        np.fft.ifft2(spectrum * np.exp(-2 * (np.pi * width * frequency) ** 2)).real
        for width in (1.1, 2.5)
    )
    return (fine / fine.std()).astype(np.float32), (coarse / coarse.std()).astype(np.float32)


@kernel
def _sense(
    clean: np.ndarray,
    clean_tags: np.ndarray,
    sensor: Sensor,
    fine: np.ndarray,
    coarse: np.ndarray,
    offsets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    height, width = clean.shape

    def noise(texture: np.ndarray, layer: int, y: int, x: int) -> float:
        return texture[(y + offsets[layer, 0]) & (_TILE - 1), (x + offsets[layer, 1]) & (_TILE - 1)]

    def at(image: np.ndarray, y: float, x: float) -> float:
        return image[min(max(int(y + 0.5), 0), height - 1), min(max(int(x + 0.5), 0), width - 1)]

    warped, tags = np.empty_like(clean), np.empty_like(clean_tags)
    reach = sensor.dilation
    for y in range(height):
        for x in range(width):
            v = y + sensor.raggedness * noise(fine, 0, y, x)
            u = x + sensor.raggedness * noise(fine, 1, y, x)
            from_v, from_u, near = v, u, at(clean, v, u) - sensor.blur / 2
            for dv, du in ((0.0, -reach), (0.0, reach), (-reach, 0.0), (reach, 0.0)):
                if at(clean, v + dv, u + du) < near:
                    from_v, from_u, near = v + dv, u + du, at(clean, v + dv, u + du)
            warped[y, x], tags[y, x] = at(clean, from_v, from_u), at(clean_tags, from_v, from_u)

    result = np.zeros((height, width), np.uint16)
    for y in range(height):
        for x in range(width):
            own = warped[y, x]
            if not own < 60:
                continue
            total, alike = 0.0, 0
            for dy in range(-1, 2):
                for dx in range(-1, 2):
                    other = at(warped, y + dy, x + dx)
                    if abs(other - own) <= sensor.blur:
                        total, alike = total + other, alike + 1
            if noise(coarse, 2, y, x) > (sensor.holes if alike > 7 else sensor.edge_holes):
                continue
            error = sensor.noise * (0.8 * noise(fine, 3, y, x) + 0.6 * noise(coarse, 4, y, x))
            disparity = np.rint((alike / total + error) / sensor.quantum) * sensor.quantum
            if disparity > 1 / 60:
                result[y, x] = int(1000 / disparity + 0.5)
    return result, tags * (result > 0).astype(np.uint8)
