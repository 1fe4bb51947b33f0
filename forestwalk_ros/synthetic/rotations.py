"""Rotation helpers for posing figures. All take any number of leading axes."""

import numpy as np

X, Y, Z = np.eye(3)  # a figure's left, up and forward
_CROSS = np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9)  # v @ this: the matrix of v × ...


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors (..., 3) of length 1; a zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def turn(axis: np.ndarray, degrees: np.ndarray | float) -> np.ndarray:
    """Matrices that turn about a unit `axis`."""
    angle = np.radians(degrees)[..., None]
    return _rodrigues(axis * np.sin(angle), axis * np.sin(angle / 2) * np.sqrt(2))


def swing(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The smallest rotations that take the directions `start` to `end`."""
    start, end = unit(start), unit(end)
    sine = np.cross(start, end)
    cosine = np.sum(start * end, axis=-1, keepdims=True)
    return _rodrigues(sine, sine / np.sqrt(np.maximum(1 + cosine, 1e-12)))


def frame(left: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Matrices whose columns are left, up and forward; `up` is kept exactly."""
    up = unit(up)
    forward = unit(np.cross(left, up))
    return np.stack([np.cross(up, forward), up, forward], axis=-1)


def rotate(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each of the vectors (..., 3) by its matrix (..., 3, 3)."""
    return (matrices @ vectors[..., None])[..., 0]


def inverse(matrices: np.ndarray) -> np.ndarray:
    """Of rotations (..., 3, 3)."""
    return np.swapaxes(matrices, -1, -2)


def _rodrigues(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    once, twice = ((v @ _CROSS).reshape((*v.shape[:-1], 3, 3)) for v in (first, second))
    return np.eye(3) + once + twice @ twice
