"""Name maps: which of a source's labels is which of our joints."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import RecordingError
from ...core.files import PathLike, bundled
from ...core.skeleton import JOINTS
from ...core.yaml_text import parse_yaml
from .placeholders import mean_position

Key = int | str  # a label's place in its message, or its name
Point = tuple[str, Key, Sequence[float]]  # whose it is, which it is, and where
People = dict[str, np.ndarray]  # joints (J, 3) by person

_SETTINGS = ("joints", "order", "ids_per_person", "sides_may_be_swapped")


def words(name: str) -> list[str]:
    """`LeftForeArm_1` as left, fore, arm, 1: spelling differs more often than meaning."""
    name = unicodedata.normalize("NFKC", name)
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.findall(r"[^\W_]+", spaced.lower())


def _plain(name: str) -> str:
    return "".join(words(name))


@dataclass
class NameMap:
    """For each of our joints, the labels whose mean it is. `order` names numbered labels."""

    name: str
    joints: dict[str, Sequence[Key]]
    order: Sequence[str] = ()
    ids_per_person: int = 100
    sides_may_be_swapped: bool = False

    def __post_init__(self) -> None:
        self.joints = {joint: list(map(self._own, keys)) for joint, keys in self.joints.items()}
        self._known = {*chain(*self.joints.values()), *map(_plain, self.order)}
        self.identify = lru_cache(4096)(self._identify)

    @classmethod
    def identity(cls, names: Sequence[str]) -> "NameMap":
        """The map for labels that have these very names, or come in this order."""
        return cls("our own names and order", {name: [name] for name in names}, names)

    def assemble(self, points: Iterable[Point], names: Sequence[str]) -> People:
        """The joints called `names` for each person; NaN where a label is missing."""
        found: dict[str, dict[Key, Sequence[float]]] = defaultdict(dict)
        for person, key, position in points:
            if match := self.identify(key):
                found[person + match[0]][match[1]] = position
        people = {}
        for person, positions in found.items():
            joints = np.full((len(names), 3), np.nan)
            for row, name in enumerate(names):
                parts = [positions[key] for key in self.joints.get(name, ()) if key in positions]
                if parts and len(parts) == len(self.joints[name]):
                    joints[row] = mean_position(parts)
            joints[~np.isfinite(joints).all(axis=1)] = np.nan
            people[person] = joints
        return people

    def coverage(self, keys: Iterable[Key], names: Sequence[str]) -> dict[str, int]:
        """How many of the joints called `names` these labels give, for each person in them."""
        people = self.assemble((("", key, (1, 1, 1)) for key in keys), names)
        return {person: int(np.isfinite(joints[:, 0]).sum()) for person, joints in people.items()}

    def _own(self, key: Key) -> Key:
        if isinstance(key, str):
            return _plain(key)
        return _plain(self.order[key]) if 0 <= key < len(self.order) else key

    def _identify(self, key: Key) -> tuple[str, Key] | None:
        """The label in a key, and the words around it, which tell people apart: `head_2`."""
        if isinstance(key, int):
            return ("", self._own(key)) if self._own(key) in self._known else None
        parts = words(key)[:12]
        for length in range(len(parts), 0, -1):
            for start in range(len(parts) - length + 1):
                if (label := "".join(parts[start : start + length])) in self._known:
                    return "".join(f" {w}" for w in parts[:start] + parts[start + length :]), label
        return None


@cache
def bundled_maps() -> dict[str, NameMap]:
    """The maps in config/labels, by name."""
    paths = sorted(bundled("config/labels").glob("*.yaml"))
    return {path.stem: _read(path, path.stem, JOINTS) for path in paths}


def load_map(source: PathLike, names: Sequence[str]) -> NameMap:
    """A map from a YAML file, or a bundled one by name, onto the joints called `names`."""
    return bundled_maps().get(str(source).lower()) or _read(Path(source), str(source), names)


def map_for_names(keys: Collection[Key], names: Sequence[str]) -> NameMap:
    """The bundled map that gives the most joints from labels with these names."""
    maps = [NameMap.identity(names), *bundled_maps().values()]
    return max(maps, key=lambda one: max(one.coverage(keys, names).values(), default=0))


def _read(path: Path, name: str, names: Sequence[str]) -> NameMap:
    try:
        return _parse(parse_yaml(path.read_bytes()), name, (*names, *JOINTS))
    except OSError as error:
        raise RecordingError(
            f"cannot read the label map {path}: {error.strerror}; "
            f"the bundled ones are {', '.join(bundled_maps())}"
        ) from error
    except ValueError as error:
        raise RecordingError(f"the label map {path}: {error}") from error


def _parse(data: Any, name: str, names: Sequence[str]) -> NameMap:
    if not isinstance(data, dict):
        raise RecordingError("it must be a mapping, with lines such as `left_wrist: LeftHand`")
    settings = {str(key).lower(): value for key, value in data.items()}
    if not isinstance(settings.get("joints"), dict):
        settings = {"joints": data}
    if unknown := sorted(set(settings) - set(_SETTINGS)):
        raise RecordingError(f"it takes {', '.join(_SETTINGS)}, not {unknown[0]!r}")
    order, ids = settings.get("order") or [], settings.get("ids_per_person") or 100
    if not isinstance(order, list) or not str(ids).isdecimal() or not int(ids):
        raise RecordingError("order must be a list of names, and ids_per_person a number above 0")
    may_swap = str(settings.get("sides_may_be_swapped")).lower() in ("true", "yes")
    joints = _joints(settings["joints"], names)
    return NameMap(name, joints, list(map(str, order)), int(ids), may_swap)


def _joints(entries: dict[Any, Any], names: Sequence[str]) -> dict[str, Sequence[Key]]:
    ours = {_plain(name): name for name in reversed(names)}
    pairs = [(joint, label) for joint, label in entries.items() if label not in (None, "")]
    strangers = [joint for joint, _ in pairs if _plain(str(joint)) not in ours]
    if len(set(keys := [_plain(str(joint)) for joint in entries])) < len(keys):
        twice = " and ".join(repr(joint) for joint in entries if keys.count(_plain(str(joint))) > 1)
        raise RecordingError(f"{twice} are the same name; for a mean, write one line with [A, B]")
    if strangers and all(isinstance(label, str) and _plain(label) in ours for _, label in pairs):
        pairs = [(label, joint) for joint, label in pairs]  # written the other way round
    elif strangers or not pairs:
        problem = f"{strangers[0]!r} is not one of our joints" if strangers else "it names no joint"
        raise RecordingError(f"{problem}; ours are {', '.join(dict.fromkeys(names))}")
    joints: dict[str, list[Key]] = defaultdict(list)
    for joint, labels in pairs:
        for label in labels if isinstance(labels, list) else [labels]:
            if type(label) not in (int, str):
                raise RecordingError(f"the label of {joint} must be a name or a number")
            joints[ours[_plain(joint)]].append(int(label) if str(label).isdecimal() else label)
    return dict(joints)
