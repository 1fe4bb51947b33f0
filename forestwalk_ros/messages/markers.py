"""People as markers for RViz, each in the colour of their id."""

import math
import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..core.drawing import person_colour
from ..core.person import Person
from ..core.skeleton import Skeleton
from .cdr import POSE, START, Stamped, align, string, uint32

_ARROW, _LINE_LIST, _SPHERE_LIST, _TEXT = 0, 5, 7, 9
_ADD, _DELETE = 0, 2
_LIFETIME_SECONDS = 2  # clears the viewer if the camera or the node stops
# By namespace: the type, and the scale as a share of the skeleton's size, so that a hand looks
# like a body. An arrow's is its shaft, and the width and the length of its head.
_STYLES = {
    "joints": (_SPHERE_LIST, (0.028,) * 3),
    "bones": (_LINE_LIST, (0.011,) * 3),
    "walks": (_LINE_LIST, (0.002,) * 3),
    "label": (_TEXT, (0.0, 0.0, 0.05)),
    "velocity": (_ARROW, (0.012, 0.03, 0.04)),
    "pointing": (_ARROW, (0.005, 0.02, 0.04)),
}
_DOUBTFUL, _FAINT = 0.5, 0.25  # the confidence below which a joint is drawn with this opacity
_MOVING = 0.08  # skeleton sizes a second; below 0.2 m/s a body's arrow would only show noise

_ENDS, _COLOUR = struct.Struct("<6d"), struct.Struct("<4f")
_POINT_SIZE = 24
# The fields around a marker's text, all empty: texture_resource, texture and uv_coordinates; then
# mesh_resource, mesh_file and mesh_use_embedded_materials.
_NO_TEXTURE = string("") + Stamped(0, "").serialised() + string("") + uint32(0) + uint32(0)
_NO_MESH = string("") + string("") + uint32(0) + uint32(False)

Bones = tuple[tuple[int, int], ...]


class Layer(NamedTuple):
    """The fields of a marker that change, serialised but for the text."""

    points: bytes = b""
    colours: bytes = b""  # one for each point, or none
    text: str = ""
    pose: bytes = POSE.pack(0, 0, 0, 0, 0, 0, 1)


def skeleton_layers(skeleton: Skeleton, person: Person) -> dict[str, Layer]:
    """Joints and bones, a label above them, a second's travel, and the ray of a pointing arm."""
    joints, bones = np.asarray(person.joints, "<f8"), skeleton.bones
    of_joints, of_bones = _shades(person.id, (person.confidence < _DOUBTFUL).tobytes(), bones)
    layers = {"joints": Layer(joints.tobytes(), of_joints)}
    if bones:
        layers["bones"] = Layer(joints.take(_ends(bones), 0).tobytes(), of_bones)
    if _is_moving(skeleton, person):
        (x, y, z), (vx, vy, vz) = person.position.tolist(), person.velocity.tolist()
        layers["velocity"] = Layer(_ENDS.pack(x, y, z, x + vx, y + vy, z + vz))
    if ray := person.pointing:
        end = ray.origin + ray.direction if ray.on_floor is None else ray.on_floor
        layers["pointing"] = Layer(_ENDS.pack(*ray.origin, *end))
    words = str(person.id), person.posture, *person.gestures
    layers["label"] = Layer(text=" ".join(words), pose=_above(person, skeleton.size))
    return layers


def namespaces(skeleton: Skeleton, person: Person) -> list[str]:
    """The keys of `skeleton_layers`, which leaves out empty markers since RViz flags them."""
    is_moving = _is_moving(skeleton, person)
    optional = {"bones": skeleton.bones, "velocity": is_moving, "pointing": person.pointing}
    return ["joints", *(name for name, is_shown in optional.items() if is_shown), "label"]


def walk_layers(person: Person) -> dict[str, Layer]:
    """The path of each joint."""
    ends = np.asarray(person.paths, "<f8").repeat(2, axis=1)[:, 1:-1]
    return {"walks": Layer(ends.tobytes())} if ends.size else {}


def marker_array(
    header: Stamped,
    size: float,
    people: Sequence[Person],
    layers: Callable[[Person], dict[str, Layer]],
    before: Sequence[tuple[str, int]],
) -> bytes:
    """A MarkerArray of everyone's layers. The namespaces and ids of `before` are deleted, unless
    drawn again."""
    drawn = {(name, one.id): layer for one in people for name, layer in layers(one).items()}
    markers = [*drawn.items(), *((key, None) for key in before if key not in drawn)]
    message, stamped = bytearray(START + uint32(len(markers))), header.serialised()
    for (name, who), layer in markers:
        identity, style = _lasting_fields(name, who, size, _ADD if layer else _DELETE)
        points, colours, text, pose = layer or Layer()
        message += stamped + identity
        align(message)  # which then holds for the points too
        message += pose + style + uint32(len(points) // _POINT_SIZE) + points
        message += uint32(len(colours) // _COLOUR.size) + colours
        message += _NO_TEXTURE + string(text) + _NO_MESH
    return bytes(message)


@lru_cache(maxsize=512)
def _lasting_fields(name: str, who: int, size: float, action: int) -> tuple[bytes, bytes]:
    """A marker's ns, id, type and action; and its scale, color, lifetime and frame_locked."""
    kind, shares = _STYLES[name]
    scale = struct.pack("<3d", *(share * size for share in shares))
    style = scale + _colour(who, 1.0) + struct.pack("<iI?3x", _LIFETIME_SECONDS, 0, False)
    return string(name) + struct.pack("<3i", who, kind, action), style


@lru_cache(maxsize=256)
def _shades(who: int, is_faint: bytes, bones: Bones) -> tuple[bytes, bytes]:
    """The colours of the joints and of the bones' ends, unless all are the marker's own."""
    if not any(is_faint):
        return b"", b""
    shades = _colour(who, 1.0), _colour(who, _FAINT)
    of_bones = [2 * shades[is_faint[parent] | is_faint[child]] for parent, child in bones]
    return b"".join([shades[faint] for faint in is_faint]), b"".join(of_bones)


@lru_cache(maxsize=256)
def _colour(who: int, opacity: float) -> bytes:
    return _COLOUR.pack(*(level / 255 for level in person_colour(who)), opacity)


@lru_cache(maxsize=4)
def _ends(bones: Bones) -> np.ndarray:
    return np.ravel(bones)


def _is_moving(skeleton: Skeleton, person: Person) -> bool:
    return math.hypot(*person.velocity.tolist()) > _MOVING * skeleton.size


def _above(person: Person, size: float) -> bytes:
    centre, sides, turn = person.box
    (cx, cy, cz), (x, y, z, w) = centre.tolist(), turn.tolist()
    ux, uy, uz = 2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)
    height = sides.item(2) / 2 + 0.06 * size
    return POSE.pack(cx + height * ux, cy + height * uy, cz + height * uz, 0, 0, 0, 1)
