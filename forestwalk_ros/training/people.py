"""Training the forests that find people, on random synthetic rooms alone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import joblib
import numpy as np

from ..forest.features import Crops
from ..forest.grow import Limits, grow
from ..forest.people_forests import CENTRE_UNIT, CUES, ODDS_UNIT, PeopleForests
from ..forest.tree import Tree
from ..people.classify import HOPELESS, SPACING, pass_gate
from ..people.finder import candidates
from ..people.patch import padded
from ..people.verify import ANCHORS, anchors, cues, opinion
from ..progress import Progress, silent
from ..skeleton import BODY
from .boosting import boosting_tree, logistic_fit
from .patches import Labelled, pack
from .room_data import Rooms

_GATE = Limits(leaves=12_000, depth=18, leaf_size=30, features=128)
_POINTS = Limits(leaves=26_000, depth=18, leaf_size=20, features=160)
_CENTRES = Limits(leaves=40_000, depth=20, leaf_size=15, features=128)
_JUDGES = Limits(leaves=64, depth=8, leaf_size=20, features=384)
_POINT_ROUNDS, _AT_ONCE = 6, 2  # each round grows _AT_ONCE trees
_DRAWN = 0.55  # share of the points that the finder would ask about
_PER_ROOM = 45  # points that a tree grows on
_CENTRE_WEIGHTS = (1.0, 0.35, 0.7)  # sideways is what tells neighbours apart
_NO_VERDICT = np.zeros(CUES)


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
    centres = _in_parallel(
        [(_centre_tree, rooms, *on_people, _child(rng)) for _ in range(_AT_ONCE)]
    )
    points: list[Tree] = []
    truth, odds = owners > 0, np.zeros(len(owners), np.float32)
    for done in range(_POINT_ROUNDS):
        progress("boosting points", done, _POINT_ROUNDS)
        job = boosting_tree, crops, places, truth, odds, _POINTS, count, 1.2 / _AT_ONCE
        for tree, added in _in_parallel([(*job, _child(rng)) for _ in range(_AT_ONCE)]):
            points.append(tree)
            odds += added
        places, truth, odds = (array[odds > HOPELESS] for array in (places, truth, odds))
    progress("boosting points", _POINT_ROUNDS, _POINT_ROUNDS)
    return PeopleForests({"gate": [gate], "points": points, "centres": centres}, _NO_VERDICT)


def train_judges(
    rooms: Rooms, first: PeopleForests, seed: int, progress: Progress = silent, rounds: int = 500
) -> PeopleForests:
    """From the candidates that the `first` stage finds in rooms that they have not seen."""
    found = list(_candidates(rooms, first, progress))
    patches = pack((one.patch for one in found), 2**40, 0)
    truth = np.array([one.is_person for one in found])
    views = []
    for anchor in range(ANCHORS):
        images = range(len(found)) if anchor < 2 else [one.room for one in found]
        places = np.column_stack([images, [one.anchors[anchor] for one in found]]).astype(np.int32)
        views.append((patches.crops if anchor < 2 else rooms.crops, places))
    rng, odds, judges = np.random.default_rng(seed), np.zeros(len(found), np.float32), []
    learning = len(found) * 6 // 7
    for done in range(rounds):
        progress("boosting judges", done, rounds)
        jobs = [
            (
                boosting_tree,
                crops,
                places[:learning],
                truth[:learning],
                odds[:learning],
                _JUDGES,
                learning // 6,
                0.2,
                _child(rng),
            )
            for crops, places in (views[(len(judges) + k) % ANCHORS] for k in range(_AT_ONCE))
        ]
        for tree, added in _in_parallel(jobs):
            judges.append(tree)
            odds[:learning] += added
    progress("boosting judges", rounds, rounds)
    forests = PeopleForests(first.trees | {"judges": judges}, _NO_VERDICT)
    table = [
        cues(
            opinion(
                padded(patches.crops.picture(i)),
                rooms.pictures[one.room],
                one.anchors,
                forests.judges,
            ),
            one.area,
            one.chance,
        )
        for i, one in enumerate(found[learning:], learning)
    ]
    return PeopleForests(forests.trees, logistic_fit(np.array(table), truth[learning:]))


def _draw_points(
    rooms: Rooms,
    trees: dict[str, list[Tree]],
    rng: np.random.Generator,
    most_others: float = np.inf,
) -> tuple[np.ndarray, np.ndarray]:
    """Lattice points that pass the gate, with their owners."""
    gate, places, owners = PeopleForests(trees, _NO_VERDICT).gate, [], []
    for room, (picture, depths) in enumerate(zip(rooms.pictures, rooms.depths, strict=True)):
        rows, columns = np.nonzero(pass_gate(picture, depths, gate)[1])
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


class _Candidate(NamedTuple):
    room: int
    patch: Labelled
    anchors: np.ndarray
    area: float
    chance: float
    is_person: bool


def _candidates(rooms: Rooms, forests: PeopleForests, progress: Progress) -> Iterator[_Candidate]:
    """Those that are clearly a person, or clearly furniture or a stray piece of someone."""
    for room, owners in enumerate(rooms.owners):
        sizes = np.bincount(owners.ravel(), minlength=rooms.bellies.shape[1])
        for body, area, chance in candidates(
            rooms.scene(room), forests, BODY.size, rooms.pictures[room]
        ):
            shared = np.bincount(owners[body.cells > 0], minlength=len(sizes))
            overlap = (shared / (shared.sum() + sizes - shared))[1:].max()
            if not 0.25 < overlap < 0.45:
                picture = body.patch.picture.copy()
                patch = Labelled(picture, picture, np.zeros((0, 3)))
                yield _Candidate(
                    room,
                    patch,
                    anchors(body.patch.pixels, body.cells),
                    area,
                    chance,
                    overlap > 0.35,
                )
        progress("finding candidates", room + 1, len(rooms.owners))


def _child(rng: np.random.Generator) -> np.random.Generator:
    return np.random.default_rng(rng.integers(2**63))


def _in_parallel(jobs: Sequence[tuple]) -> list:
    return joblib.Parallel(len(jobs), backend="threading")((job[0], job[1:], {}) for job in jobs)
