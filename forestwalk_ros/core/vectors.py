"""Vectors as tuples, which kernels keep in registers."""

import math

import numpy as np

from .jit import kernel

Vector = tuple[float, float, float]


@kernel
def vector(numbers: np.ndarray) -> Vector:
    """The first three of a float64 array."""
    return numbers[0], numbers[1], numbers[2]


@kernel
def row(table: np.ndarray, i: int) -> Vector:
    """Row i of a float64 table (N, 3)."""
    return table[i, 0], table[i, 1], table[i, 2]


@kernel
def put(table: np.ndarray, i: int, a: Vector) -> None:
    """Write row i of a table (N, 3)."""
    table[i, 0], table[i, 1], table[i, 2] = a


@kernel
def dot(a: Vector, b: Vector) -> float:
    """The scalar product."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    """The vector product."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def plus(a: Vector, times: float, b: Vector) -> Vector:
    """a + times · b."""
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@kernel
def between(table: np.ndarray, start: int, end: int) -> Vector:
    """From one row to another."""
    return plus(row(table, end), -1.0, row(table, start))


@kernel
def unit(a: Vector, otherwise: Vector) -> Vector:
    """Of length 1; `otherwise` for a vector that has no direction."""
    norm = math.sqrt(dot(a, a))
    return (a[0] / norm, a[1] / norm, a[2] / norm) if norm > 1e-6 else otherwise


@kernel
def across(a: Vector, axis: Vector, otherwise: Vector) -> Vector:
    """The direction of `a` at right angles to a unit `axis`."""
    return unit(plus(a, -dot(a, axis), axis), otherwise)


@kernel
def any_across(axis: Vector) -> Vector:
    """A unit vector at right angles to a unit `axis`."""
    return across((0.0, 0.0, -1.0), axis, (0.0, 1.0, 0.0))


@kernel
def towards(start: Vector, goal: Vector, most: float, side: Vector) -> Vector:
    """A unit vector, turned to another by `most` radians at most; by way of `side` if opposite."""
    if most >= math.pi or dot(start, goal) >= math.cos(most):
        return goal
    turned = plus((0.0, 0.0, 0.0), math.cos(most), start)
    return plus(turned, math.sin(most), across(goal, start, side))
