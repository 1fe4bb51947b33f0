"""What is known of a person beside their joints, as arrays and tables have it."""

import numpy as np

from ...core.person import Person

_UNKNOWN = np.full(4, np.nan)
# Each is a key of the .npz with its shape for one person, and the .csv's columns.
NUMBERS = {
    "position": ((3,), "x y z"),
    "velocity": ((3,), "vx vy vz"),
    "heading": ((3,), "heading_x heading_y heading_z"),
    "score": ((), "score"),
    "covariance": ((3, 3), " ".join(f"covariance_{a}{b}" for a in "xyz" for b in "xyz")),
    "box_centre": ((3,), "box_x box_y box_z"),
    "box_size": ((3,), "box_depth box_width box_height"),
    "box_orientation": ((4,), "box_qx box_qy box_qz box_qw"),
    "pointing_origin": ((3,), "pointing_x pointing_y pointing_z"),
    "pointing_direction": ((3,), "pointing_dx pointing_dy pointing_dz"),
    "pointing_on_floor": ((3,), "pointing_floor_x pointing_floor_y pointing_floor_z"),
    "floor": ((4,), "floor_nx floor_ny floor_nz floor_d"),
}


def numbers(person: Person) -> np.ndarray:
    """All of `NUMBERS`, end to end. NaN where nobody points, or no floor is known."""
    ray = person.pointing[1:] if person.pointing else (None,) * 3
    return np.concatenate(
        [
            *(person.position, person.velocity, person.heading, [person.score]),
            *(person.covariance.ravel(), *person.box),
            *(_UNKNOWN[:3] if part is None else part for part in ray),
            _UNKNOWN if person.floor is None else person.floor,
        ]
    )


def pointing_side(person: Person) -> str:
    """`left`, `right` or empty."""
    return person.pointing.side if person.pointing else ""
