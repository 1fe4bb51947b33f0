"""Training the judges that tell people from furniture, on the candidates in synthetic rooms."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.progress import Progress, silent
from ...detection.candidate import ANCHORS, IN_PATCH, describe
from ...detection.scene import Region
from ...detection.search import propose
from ...detection.verify import VIEWS, opinion
from ...forest.features import Crops
from ...forest.grow import Limits
from ...forest.tree import Tree
from ...forest.vectors import vector_crops, vector_places, with_pairs
from ...modelfile.people_forests import SHEET, PeopleForests
from .boosting import AT_ONCE, boosting_tree, child_rng, in_parallel, logistic_fit
from .patches import Labelled, Patches, pack
from .room_data import Rooms

_JUDGES = Limits(leaves=48, depth=8, leaf_size=20, features=256)
_RATE = 0.15
_STRAY, _PERSON = 0.25, 0.45  # overlaps with a person, between which a candidate is neither


class Candidates(NamedTuple):
    patches: Patches
    rooms: np.ndarray
    anchors: np.ndarray
    sheets: np.ndarray
    are_people: np.ndarray


def find_candidates(rooms: Rooms, first: PeopleForests, progress: Progress = silent) -> Candidates:
    """What the `first` stage finds that is clearly a person, or clearly none."""
    rows = []

    def patches() -> Iterator[Labelled]:
        for room, (owners, picture) in enumerate(zip(rooms.owners, rooms.pictures, strict=True)):
            sizes = np.bincount(owners.ravel(), minlength=rooms.bellies.shape[1])
            scene = rooms.scene(room)
            pieces = propose(scene, Region(), picture, first)
            alone = (pieces.joined([number]) for number in range(1, len(pieces.touching)))
            for body, area, chance in filter(None, alone):
                shared = np.bincount(owners[body.region.window][body.cells > 0], None, len(sizes))
                overlap = (shared / (shared.sum() + sizes - shared))[1:].max()
                if not _STRAY < overlap < _PERSON and body.patch.picture.min() < 255:
                    candidate = describe(body, scene, picture, area, chance)
                    rows.append((room, candidate.anchors, candidate.sheet, overlap > _STRAY))
                    yield Labelled(body.patch.picture, body.patch.picture, np.zeros((0, 3)))
            progress("finding candidates", room + 1, len(rooms.owners))

    packed = pack(patches(), 2**40, 0, with_parts=False)
    return Candidates(packed, *map(np.array, zip(*rows, strict=True)))


def train_judges(
    rooms: Rooms,
    found: Candidates,
    first: PeopleForests,
    seed: int,
    progress: Progress = silent,
    rounds: int = 540,
) -> PeopleForests:
    """A logistic regression on the sheets, trees that correct it, and a scale for the two."""
    rng, count = np.random.default_rng(seed), len(found.rooms)
    learning = count * 11 // 12
    truth, mean = found.are_people[:learning], found.sheets.mean(axis=0, dtype=np.float32)
    table = np.ones((count, SHEET + 1), np.float32)
    table[:, :SHEET] = (found.sheets - mean) / 255
    weights = logistic_fit(table[:learning], truth, ridge=0.5)
    plain = table @ weights.astype(np.float32)

    judges: list[Tree] = []
    odds, views = plain[:learning].copy(), _views(rooms, found, learning, rng)
    for done in range(rounds):
        progress("boosting judges", done, rounds)
        plan = truth, odds, _JUDGES, learning // 6, _RATE
        turns = (views[(len(judges) + k) % VIEWS] for k in range(AT_ONCE))
        for tree, added in in_parallel([(boosting_tree, *v, *plan, child_rng(rng)) for v in turns]):
            judges.append(tree)
            odds += added
    progress("boosting judges", rounds, rounds)

    forests, rows = PeopleForests(first.trees | {"judges": judges}), []
    for i, pixels in enumerate(found.patches.take(np.s_[learning:]).padded(), learning):
        picture = rooms.pictures[found.rooms[i]]
        judged = opinion(pixels, found.anchors[i], found.sheets[i], picture, forests.judges)
        rows.append((plain[i], judged, 1))
    scale, *others = logistic_fit(np.array(rows), found.are_people[learning:])
    per_entry = scale * weights[:SHEET] / 255
    others[1] += scale * weights[SHEET] - per_entry @ mean
    return PeopleForests(forests.trees, np.append(per_entry, others))


def _views(
    rooms: Rooms, found: Candidates, count: int, rng: np.random.Generator
) -> list[tuple[Crops, np.ndarray]]:
    """Per view, the images and the first `count` candidates' places in them."""
    views = []
    for anchor in range(ANCHORS):
        images = np.arange(count) if anchor < IN_PATCH else found.rooms[:count]
        places = np.column_stack([images, found.anchors[:count, anchor]]).astype(np.int32)
        views.append((found.patches.crops if anchor < IN_PATCH else rooms.crops, places))
    # Splits favour the entries that vary.
    spread = found.sheets[:5000].std(axis=0)
    pairs = rng.choice(SHEET, (20_000, 2), p=spread**2 / np.sum(spread**2))
    pairs[::2, 1] = pairs[::2, 0]
    sheets = with_pairs(vector_crops(found.sheets), pairs), vector_places(np.arange(count))
    return views + [sheets] * (VIEWS - ANCHORS)
