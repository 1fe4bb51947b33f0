"""A skeleton as data: its joints, their parents, and the size of what they belong to."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .errors import ForestwalkError, ModelError
from .files import PathLike, bundled
from .yaml_text import parse_yaml

MAX_JOINTS = 80  # so that a body part fits a byte
FINDERS = ("people", "nearest")

Pair = tuple[str, str]


@dataclass(frozen=True)
class Joint:
    """One joint. `z` and `y` each name two joints, from and to, that aim an axis of its frame."""

    name: str
    parent: str | None = None
    mirror: str | None = None
    z: Pair | None = None
    y: Pair | None = None


@dataclass(frozen=True)
class Skeleton:
    """Joints in output order. `size` is the side in metres of a square that holds any pose."""

    name: str
    joints: tuple[Joint, ...]
    size: float
    finder: str = "nearest"

    def __post_init__(self) -> None:
        if not 1 <= len(self.joints) <= MAX_JOINTS:
            raise ModelError(f"a skeleton has 1 to {MAX_JOINTS} joints, not {len(self.joints)}")
        if not 0.05 <= self.size <= 10:
            raise ModelError(f"a skeleton's size is 0.05 to 10 metres, not {self.size:g}")
        if self.finder not in FINDERS:
            raise ModelError(f"a skeleton's finder is {' or '.join(FINDERS)}, not {self.finder!r}")
        for joint in self.joints:
            if self.names.count(joint.name) > 1:
                raise ModelError(f"two joints are called {joint.name!r}")
            for other in (joint.parent, joint.mirror, *(joint.z or ()), *(joint.y or ())):
                if other is not None and other not in self.names:
                    raise ModelError(f"joint {joint.name!r} refers to {other!r}, which is no joint")
        if sum(map(len, self.levels)) < len(self.joints):
            raise ModelError("the skeleton's parents form a loop")

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The joints' names, in output order."""
        return tuple(joint.name for joint in self.joints)

    @cached_property
    def parents(self) -> tuple[int, ...]:
        """Each joint's parent as an index; -1 for one that starts from the body's centre."""
        return tuple(self.names.index(j.parent) if j.parent else -1 for j in self.joints)

    @cached_property
    def bones(self) -> tuple[tuple[int, int], ...]:
        """(parent, child) index pairs."""
        return tuple((parent, child) for child, parent in enumerate(self.parents) if parent >= 0)

    @cached_property
    def levels(self) -> tuple[tuple[int, ...], ...]:
        """Joints in kinematic order, grouped so that each group needs only earlier ones."""
        levels: list[tuple[int, ...]] = [(-1,)]
        while level := tuple(j for j, parent in enumerate(self.parents) if parent in levels[-1]):
            levels.append(level)
        return tuple(levels[1:])

    @cached_property
    def mirrored(self) -> np.ndarray | None:
        """The joint that each one becomes in a mirror; None if the skeleton names no pairs."""
        twins = {joint.name: joint.mirror for joint in self.joints if joint.mirror}
        twins |= {twin: name for name, twin in twins.items()}
        return np.array([self.names.index(twins.get(n, n)) for n in self.names]) if twins else None

    @cached_property
    def across(self) -> tuple[tuple[int, int], ...]:
        """The y axes that run from a joint to its mirror twin, such as from hip to hip."""
        pairs = [(self.names.index(j.y[0]), self.names.index(j.y[1])) for j in self.joints if j.y]
        twins = self.mirrored
        return tuple(pair for pair in pairs if twins is not None and twins[pair[0]] == pair[1])

    def subset(self, names: Collection[str]) -> "Skeleton":
        """Only these joints, each hanging on its nearest ancestor that remains."""
        parent_of = {joint.name: joint.parent for joint in self.joints}

        def trimmed(joint: Joint) -> Joint:
            parent = joint.parent
            while parent is not None and parent not in names:
                parent = parent_of[parent]
            z, y = (
                pair if pair and set(pair) <= set(names) else None for pair in (joint.z, joint.y)
            )
            return Joint(joint.name, parent, joint.mirror if joint.mirror in names else None, z, y)

        return replace(self, joints=tuple(trimmed(j) for j in self.joints if j.name in names))

    def to_dict(self) -> dict[str, Any]:
        """The plain form, as in a skeleton's YAML file."""
        joints = [
            {key: list(v) if isinstance(v, tuple) else v for key, v in vars(joint).items() if v}
            for joint in self.joints
        ]
        return {"name": self.name, "size": self.size, "finder": self.finder, "joints": joints}

    @classmethod
    def from_dict(cls, data: Any) -> "Skeleton":
        """The reverse of `to_dict`; keys may be in any letter case."""
        top = _entries(data, "a skeleton", ("size", "joints"), ("name", "finder"))
        if not isinstance(top["joints"], list):
            raise ModelError("a skeleton's joints are a list, each like {name: knee, parent: hip}")
        try:
            size = float(top["size"])
        except (TypeError, ValueError) as error:
            raise ModelError(f"size is {top['size']!r}; write metres, such as 2.56") from error
        joints = tuple(_joint(entry) for entry in top["joints"] if entry is not None)
        finder = str(top.get("finder", "nearest")).lower()
        return cls(str(top.get("name", "skeleton")), joints, size, finder)


def load_skeleton(source: PathLike = "body") -> Skeleton:
    """A skeleton from a YAML file, or a bundled one by name."""
    shipped = {path.stem: path for path in bundled("config/skeletons").glob("*.yaml")}
    path = shipped.get(str(source), Path(source))
    try:
        return Skeleton.from_dict(parse_yaml(path.read_bytes()))
    except OSError as error:
        raise ModelError(
            f"cannot read the skeleton {path}: {error.strerror}; "
            f"the bundled ones are {', '.join(sorted(shipped))}"
        ) from error
    except ForestwalkError as error:
        raise ModelError(f"{path}: {error}") from error


def _entries(data: Any, what: str, needed: tuple[str, ...], optional: tuple[str, ...]) -> dict:
    if not isinstance(data, dict):
        raise ModelError(f"{what} is a mapping with {' and '.join(needed)}, not {data!r:.60}")
    entries = {str(key).lower(): value for key, value in data.items() if value not in (None, "")}
    if unknown := sorted(set(entries) - {*needed, *optional}):
        raise ModelError(f"{what} takes {', '.join(needed + optional)}, not {unknown[0]!r}")
    if missing := [key for key in needed if key not in entries]:
        raise ModelError(f"{what} needs {missing[0]!r}")
    return entries


def _joint(data: Any) -> Joint:
    entries = _entries(data, "a joint", ("name",), ("parent", "mirror", "z", "y"))
    for key, value in entries.items():
        if key not in ("z", "y"):
            entries[key] = str(value)
        elif isinstance(value, list) and len(value) == 2:
            entries[key] = (str(value[0]), str(value[1]))
        else:
            raise ModelError(f"{key} of joint {entries['name']!r} names two joints: [from, to]")
    return Joint(**entries)


BODY = load_skeleton("body")
JOINTS = BODY.names
