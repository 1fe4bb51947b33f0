"""Training the forests that tell, point by point, what is a person, on random synthetic rooms."""

import numpy as np

from ...core.progress import Progress, silent
from ...detection.classify import HOPELESS, SPACING, pass_gate
from ...forest.grow import Limits, grow
from ...forest.tree import Tree
from ...modelfile.people_forests import CENTRE_UNIT, ODDS_UNIT, PeopleForests
from .boosting import AT_ONCE, boosting_tree, child_rng, in_parallel
from .room_data import Rooms

_GATE = Limits(leaves=12_000, depth=18, leaf_size=30, features=128)
_POINTS = Limits(leaves=26_000, depth=18, leaf_size=20, features=160)
_CENTRES = Limits(leaves=40_000, depth=20, leaf_size=15, features=128)
_POINT_ROUNDS = 6
_DRAWN = 0.55  # share of the points that the finder would ask about
_PER_ROOM = 45  # points that a tree grows on
_CENTRE_WEIGHTS = (1.0, 0.35, 0.7)  # sideways is what tells neighbours apart


def train_point_forests(rooms: Rooms, seed: int, progress: Progress = silent) -> PeopleForests:
    """The gate, the boosted trees behind it, and the trees that point to a person's centre."""
    rng, crops, count = np.random.default_rng(seed), rooms.crops, _PER_ROOM * len(rooms.pictures)
    # The gate sees few points off people, as if most rooms were full: it must let everyone pass.
    places, owners = _draw_points(rooms, {}, rng, most_others=2 * _PER_ROOM)
    grown = grow(crops, places, np.outer(owners > 0, (1, 0, 0)), _GATE, seed)
    shares = grown.leaf_sums(owners > 0) / grown.leaf_sums(np.ones(len(owners)))
    odds = np.log((shares + 0.02) / (1.02 - shares)) / ODDS_UNIT
    gate = grown.tree._replace(leaves={"values": np.outer(odds.round(), (1, 0, 0)).astype(np.int8)})

    places, owners = _draw_points(rooms, {"gate": [gate]}, rng)
    on_people = places[owners > 0], owners[owners > 0]
    centres = in_parallel(
        [(_centre_tree, rooms, *on_people, child_rng(rng)) for _ in range(AT_ONCE)]
    )
    points: list[Tree] = []
    truth, odds = owners > 0, np.zeros(len(owners), np.float32)
    for done in range(_POINT_ROUNDS):
        progress("boosting points", done, _POINT_ROUNDS)
        job = boosting_tree, crops, places, truth, odds, _POINTS, count, 1.2 / AT_ONCE
        for tree, added in in_parallel([(*job, child_rng(rng)) for _ in range(AT_ONCE)]):
            points.append(tree)
            odds += added
        places, truth, odds = (array[odds > HOPELESS] for array in (places, truth, odds))
    progress("boosting points", _POINT_ROUNDS, _POINT_ROUNDS)
    return PeopleForests({"gate": [gate], "points": points, "centres": centres})


def _draw_points(
    rooms: Rooms,
    trees: dict[str, list[Tree]],
    rng: np.random.Generator,
    most_others: float = np.inf,
) -> tuple[np.ndarray, np.ndarray]:
    """Lattice points that pass the gate, with their owners."""
    gate, places, owners = PeopleForests(trees).gate, [], []
    for room, (picture, depths) in enumerate(zip(rooms.pictures, rooms.depths, strict=True)):
        rows, columns = np.nonzero(pass_gate(picture, depths, 0, 0, gate)[1])
        shares = np.full(len(rows), _DRAWN)
        rows, columns = rows * SPACING, columns * SPACING
        owner = rooms.owners[room, rows, columns]
        if most_others < np.inf:
            shares *= np.where(owner, 0.3, min(0.3, most_others / max(shares[owner == 0].sum(), 1)))
        kept = rng.random(len(rows)) < shares
        rows, columns = rows[kept] + 1, columns[kept] + 1
        places.append(
            np.column_stack([0 * rows + room, columns, rows, picture[rows, columns]]).astype(
                np.int32
            )
        )
        owners.append(owner[kept])
    return np.concatenate(places), np.concatenate(owners)


def _centre_tree(
    rooms: Rooms, places: np.ndarray, owners: np.ndarray, rng: np.random.Generator
) -> Tree:
    kept = rng.random(len(places)) < 0.6
    places, owners = places[kept], owners[kept]
    points = rooms.camera.rays(places[:, 1:3] - 1) * places[:, 3:] / 100
    ways = rooms.bellies[places[:, 0], owners] - points
    grown = grow(rooms.crops, places, ways * _CENTRE_WEIGHTS, _CENTRES, int(rng.integers(2**31)))
    means = grown.leaf_sums(ways) / np.diff(grown.leaf_spans) / CENTRE_UNIT
    return grown.tree._replace(leaves={"values": means.round().clip(-127, 127).astype(np.int8)})
