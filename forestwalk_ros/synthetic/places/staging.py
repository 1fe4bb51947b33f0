"""Setting people and things down in a room."""

from collections.abc import Iterable, Iterator

import numpy as np

from ...core.skeleton import JOINTS
from ..people import belongings
from ..people.activities import RECUMBENT, SEATED, Extra
from ..raster import Figure
from ..rotations import X, Y, Z, turn
from ..solids import CUSHION, Solid, placed
from . import furniture
from .decoys import DECOYS, dummy
from .mounts import Site, on_the_floor

Rng = np.random.Generator
Thing = list[Solid]
_AT_A_WALL, _BESIDE_ANOTHER = 0.2, 0.35
_DECOYS, _DUMMIES = 0.2, 0.04  # shares of the things in a room
_ROOM_FOR_A_BODY, _ROOM_TO_LIE = 0.38, 0.9  # metres between two people's centres
_ATTEMPTS = 5  # to place each person; the last two accept a place that is hidden
_BELONGINGS = {
    "walker": belongings.walker,
    "crutches": belongings.crutches,
    "trolley": belongings.trolley,
    "luggage": belongings.luggage,
    "holding": belongings.held,
    "reading": belongings.held,
    "cloth": belongings.cloth,
}


def populate(rng: Rng, site: Site, crowd: Iterable[Extra]) -> tuple[list[Extra], list[Thing]]:
    """Those of a crowd for whom there is room, in the world, and what they rest on or carry."""
    people: list[Extra] = []
    things: list[Thing] = []
    places, needs, last_yaw = np.empty((0, 3)), np.empty(0), 0.0
    for extra in crowd:
        need = _ROOM_TO_LIE if extra.activity in RECUMBENT else _ROOM_FOR_A_BODY
        for attempt in range(_ATTEMPTS):
            place, yaw = _spot(rng, site, extra.activity)
            if people and rng.random() < _BESIDE_ANOTHER:
                yaw = last_yaw + rng.normal(0, 20) if rng.random() < 0.5 else yaw
                aside = rng.choice([-1, 1]) * rng.uniform(0.38, 0.7)
                place = places[-1] + aside * X + rng.normal(0, rng.choice([0.13, 0.5])) * Z
            is_free = (np.linalg.norm(places - place, axis=1) > np.maximum(needs, need)).all()
            is_free &= attempt > _ATTEMPTS - 3 or _is_in_sight(site, place, places)
            if is_free and np.linalg.norm(place + max(site.height - 2, 0) * Y) > 0.4:
                figure, props = with_props(rng, extra)
                people.append(extra._replace(figure=figure.moved(turn(Y, yaw), place)))
                things += [placed(prop, place[0], place[2], yaw) for prop in props]
                places, needs, last_yaw = np.vstack([places, place]), np.append(needs, need), yaw
                break
    return people, things


def _is_in_sight(site: Site, place: np.ndarray, others: np.ndarray) -> bool:
    """Whether someone there would be in the image, and neither before nor behind another."""
    camera, middles = site.camera, np.vstack([others, place]) + (0.8 - site.height) * Y
    pixels = camera.project(middles @ site.axes.T)
    margin = 0.3 * camera.fx / np.linalg.norm(middles, axis=1)
    is_inside = 0 < pixels[-1, 0] < camera.width and abs(pixels[-1, 1] / camera.height - 0.5) < 1
    return is_inside and (np.linalg.norm(pixels - pixels[-1], axis=1) > margin)[:-1].all()


def _spot(rng: Rng, site: Site, activity: str) -> tuple[np.ndarray, float]:
    """A place within the walls, and a yaw."""
    near, far = site.mount.people
    bearing, distance = site.random_spot(rng, near, far)
    wall, slant, facing = site.wall_towards(bearing)
    clearance = (
        0.45 if activity in SEATED else 0.9 if activity in RECUMBENT else rng.uniform(0.12, 0.35)
    )
    farthest = max(wall - clearance / slant, 0)
    yaw = rng.uniform(-180, 180) if rng.random() < 0.6 else rng.normal(-bearing, 30)
    if rng.random() < _AT_A_WALL + (activity in SEATED) / 4 and farthest < far:
        distance, yaw = farthest, rng.normal(facing, 15) + rng.choice([0, 0, 0, 90, -90, 180])
    elif distance > farthest:
        distance = rng.uniform(min(near, farthest), farthest)
    return on_the_floor(bearing, distance), yaw


def with_props(rng: Rng, extra: Extra) -> tuple[Figure, list[Thing]]:
    """Still at the origin, but lifted onto any bed or footrest."""
    u, (figure, activity, _) = rng.uniform, extra
    lift = {"bed": u(0.3, 0.65), "wheelchair": 0.08 + 0.15 * extra.is_child}.get(activity, 0.0)
    if activity in RECUMBENT:  # on the trunk, not on a heel or a finger
        lift -= max(figure.joints[1:3, 1].mean() - u(0.1, 0.17), 0)
    figure = figure.moved(np.eye(3), lift * Y)
    at = dict(zip(JOINTS, figure.joints, strict=True))
    x, y, z = hips = (at["left_hip"] + at["right_hip"]) / 2
    props = [_BELONGINGS[activity](rng, at)] if activity in _BELONGINGS else []
    if activity == "wheelchair":
        props.append(belongings.wheelchair(rng, hips))
    elif activity in SEATED:
        seat = furniture.sofa if activity != "desk" and rng.random() < 0.5 else furniture.chair
        props.append(placed(seat(rng, max(y - u(0.04, 0.12), 0.2)), x, z + u(0.04, 0.16), 0))
    if activity == "desk":
        props.append(placed(furniture.table(rng, y + 0.2, chairs=0), x, z + u(0.65, 0.85), 180))
    elif activity == "bed":
        top = max(figure.joints[1:3, 1].mean() - u(0.05, 0.11), 0.15)  # mattresses give
        on_a_sofa = rng.random() < 0.3
        props.append(
            placed(furniture.sofa(rng, top, 3), 0, 0, 90) if on_a_sofa else furniture.bed(rng, top)
        )
        if rng.random() < 0.2:  # a blanket over the legs
            props.append([Solid(x, top + 0.05, z + u(0.5, 0.8), u(0.7, 1), 0.3, 0.9, CUSHION)])
    elif activity == "reaching":
        hand = max(at["left_wrist"], at["right_wrist"], key=lambda wrist: wrist[1])
        board = [Solid(0, hand[1], -0.02, u(1, 4), rng.choice([1.2, 6.0]), 0.04)]
        is_board = rng.random() < 0.6
        ahead = max(hand[2] + u(0.03, 0.15), z + 0.25) + 0.2 * (not is_board)
        props.append(placed(board if is_board else furniture.shelves(rng), x, ahead, 180))
    return figure, props


def furnish(
    rng: Rng, site: Site, people: list[Extra], within: float, models: Iterator[Extra]
) -> tuple[list[Thing], list[Figure]]:
    """Things no farther than `within`; and dummies and garments, which are cut from `models`."""
    things, garments = [], []
    taken = np.array([0 * Y, *(extra.figure.joints[2] for extra in people)])
    for _ in range(rng.integers(1, 11)):
        bearing, distance = site.random_spot(rng, *site.mount.people)
        wall, slant, yaw = site.wall_towards(bearing)
        if rng.random() < 0.5 or wall > min(within, 10):
            yaw, distance = rng.uniform(-180, 180), min(distance + rng.uniform(0, 1), wall)
            distance = rng.uniform(0.6, within) if distance > within else distance
        else:
            distance = wall - rng.uniform(0, 0.45) / slant
        place, draw, garment = on_the_floor(bearing, distance), rng.random(), None
        if draw < _DUMMIES:
            garment, thing = dummy(rng, next(models).figure)
        else:
            makers = DECOYS if draw < _DECOYS else furniture.FURNITURE
            thing = makers[rng.integers(len(makers))](rng)
        thing = placed(thing, place[0], place[2], yaw)
        if not _in_the_way(thing, taken):
            things.append(thing)
            garments += [garment.moved(turn(Y, yaw), place)] if garment else []
    return things, garments


def _in_the_way(thing: Thing, places: np.ndarray) -> bool:
    """Whether a solid stands where somebody does, or the camera; touching is welcome."""
    table = np.array(thing, float).reshape(-1, len(Solid._fields))
    local = (places - table[:, None, :3]) @ turn(Y, table[:, 8])
    return bool((np.abs(local) < table[:, None, 3:6] / 2 + 0.15)[..., ::2].all(axis=-1).any())
