"""Human meshes: their shapes, their clothes, and posing them."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from ...core.body_parts import nearest_parts
from ...core.skeleton import BODY, JOINTS
from ..raster import CORNERS, Figure, tube_faces
from ..rotations import X, Y, frame, inverse, rotate, swing, unit
from ..split import part_of
from .poses import Poses, sided

_LIMB_BONES = {"arms": ("Arm", "ForeArm", "Hand"), "legs": ("UpLeg", "Leg", "Foot")}
_LIMB_JOINTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_SIDES = ("Left", "Right")
# The bones under each garment, and the most by which it stands off the skin, in metres.
_GARMENTS = {
    ("Hips", "LowerBack", "Spine", "Spine1", "Shoulder"): 0.035,
    ("Arm", "ForeArm"): 0.022,
    ("HipJoint", "UpLeg"): 0.025,
    ("Leg",): 0.032,
    ("Foot", "ToeBase"): 0.02,
    ("Neck", "Neck1", "Head"): 0.015,
}
_HEM_SHARE = 0.4  # of people whose jacket, coat or skirt hangs free below the waist
_HEM_RINGS, _HEM_SIDES = 5, 16
_FIRST_CHILD = 300  # the shapes from here on are 3.5 to 9 years old


class Bodies:
    """The exported meshes (tools/export_bodies.py), in metres, standing along y and facing z."""

    def __init__(self) -> None:
        with np.load(Path(__file__).with_name("bodies.npz")) as file:
            self.vertices, self.heads, self.tails = (
                file[key] / 1000 for key in ("vertices", "heads", "tails")
            )
            faces = file["faces"].astype(np.int32)
            self.weights, self.parents = file["weights"], file["parents"]
            self.bone = {str(name): i for i, name in enumerate(file["names"])}
        self.normals = _vertex_normals(self.vertices[:_FIRST_CHILD].mean(axis=0), faces)
        covers = [[name.endswith(tuple(bones)) for bones in _GARMENTS] for name in self.bone]
        first_cover = np.cumsum(covers, axis=1) * covers == 1  # "UpLeg" also ends in "Leg"
        self.garments = self.weights @ first_cover
        self.hem_faces = tube_faces(_HEM_RINGS, _HEM_SIDES) + len(self.weights) * CORNERS
        self.faces = np.column_stack([faces, self._parts(faces)])

    def __len__(self) -> int:
        return len(self.vertices)

    def draw(
        self, rng: np.random.Generator, count: int, held_out: bool = False, children: bool = False
    ) -> np.ndarray:
        """Random shapes of adults and youths, or of small children; for training, or held out."""
        shapes = part_of(len(self), held_out)
        return rng.choice(shapes[(shapes >= _FIRST_CHILD) == children], count)

    def figures(
        self,
        shapes: np.ndarray,
        poses: Poses,
        rng: np.random.Generator | None = None,
        bulk: float = 1.0,
    ) -> Iterator[Figure]:
        """Body `shapes[i]` in pose i; with `rng`, each in its own clothes, up to `bulk` thick."""
        heads = self.heads[shapes]
        shrugs = np.zeros((len(shapes), 2, 3))
        if rng is not None:
            shrugs += rng.normal(0, 0.05, shrugs.shape) + rng.normal(0, 0.05, (len(shapes), 1, 3))
            shrugs[..., 1] += rng.uniform(0.1, 0.4, (len(shapes), 1)) * (shrugs[:, :1, 0] > 0.11)
        rotations = self._bone_rotations(heads, self.tails[shapes], poses, shrugs * [0, 1, 1])
        places = np.zeros_like(heads)
        for bone, parent in enumerate(self.parents[1:], 1):
            reach = heads[:, bone] - heads[:, parent]
            places[:, bone] = places[:, parent] + rotate(rotations[:, parent], reach)
        shifts = places - rotate(rotations, heads)
        transforms = np.concatenate([rotations, shifts[..., None]], axis=-1)
        carriers, landmarks = self._landmarks(heads, self.tails[shapes])
        joints = rotate(rotations[:, carriers], landmarks) + shifts[:, carriers]
        for shape, transform, its_joints in zip(shapes, transforms, joints, strict=True):
            vertices, weights, faces = self._dressed(shape, rng, bulk)
            blend = (weights @ transform.reshape(-1, 12).astype(np.float32)).reshape(-1, 3, 4)
            skin = np.einsum("vij,vj->vi", blend[:, :, :3], vertices) + blend[:, :, 3]
            yield Figure(skin, faces, its_joints)

    def _parts(self, faces: np.ndarray) -> np.ndarray:
        """Each face's body part. Skin weights keep the ribs from going to the arm beside them."""
        joints = self._landmarks(self.heads, self.tails)[1][:_FIRST_CHILD].mean(axis=0)
        centres = self.vertices[:_FIRST_CHILD].mean(axis=0)[faces].mean(axis=1)
        arm_bones = [bool(re.search("Arm|Hand|Thumb|Finger", name)) for name in self.bone]
        on_arm = (self.weights @ arm_bones)[faces].mean(axis=1) > 0.5
        without_arms = np.where([["elbow" in j or "wrist" in j] for j in JOINTS], np.nan, joints)
        return np.where(on_arm, *(nearest_parts(centres, j, BODY) for j in (joints, without_arms)))

    def _landmarks(self, heads: np.ndarray, tails: np.ndarray) -> tuple[list[int], np.ndarray]:
        """The bone that carries each of JOINTS, and where the joint is in the rest pose."""
        bone = self.bone
        shoulders = heads[:, [bone["LeftArm"], bone["RightArm"]]].mean(axis=1)
        skull, waist = bone["Head"], bone["LowerBack"]
        marks = {
            "head": (skull, 0.65 * heads[:, skull] + 0.35 * tails[:, skull]),
            "chest": (bone["Spine1"], 0.6 * heads[:, bone["Neck"]] + 0.4 * shoulders),
            "belly": (waist, 0.7 * heads[:, waist] + 0.3 * tails[:, waist]),
        }
        for side in _SIDES:
            for joint, name in zip(_LIMB_JOINTS, sum(_LIMB_BONES.values(), ()), strict=True):
                marks[f"{side.lower()}_{joint}"] = bone[side + name], heads[:, bone[side + name]]
        return [marks[j][0] for j in JOINTS], np.stack([marks[j][1] for j in JOINTS], axis=1)

    def _bone_rotations(
        self, heads: np.ndarray, tails: np.ndarray, poses: Poses, shrugs: np.ndarray
    ) -> np.ndarray:
        """World rotations (N, bones, 3, 3). Limbs only swing, so that the skin does not twist."""
        bone, pelvis = self.bone, poses.pelvis
        chest = pelvis @ poses.chest

        def spine(share: float) -> np.ndarray:
            blend = (1 - share) * pelvis + share * chest
            return frame(blend[..., 0], blend[..., 1])

        neck = chest @ swing(Y, poses.head + 0.5 * Y)  # captured heads hang too low
        posed = {"Hips": pelvis, "LowerBack": spine(0.3), "Spine": spine(0.8), "Spine1": chest}
        posed["Neck"] = neck
        for index, side in enumerate(_SIDES):
            arms, legs = (sided(limbs)[:, index] for limbs in (poses.arms, poses.legs))
            # Motion capture holds the collars still, but a raised arm takes its collar along.
            outwards = X if side == "Left" else -X
            shrug = 0.45 * np.maximum(arms[:, 0, 1:2] + 0.2, 0) * Y + 0.2 * arms[:, 0] * [0, 0, 1]
            shrug += shrugs[:, index] - 0.06 * Y
            posed[side + "Shoulder"] = chest @ swing(outwards, outwards + shrug)
            for names, trunk, limb in (("arms", chest, arms), ("legs", pelvis, legs)):
                so_far = trunk
                for part, name in enumerate(_LIMB_BONES[names]):
                    rest = tails[:, bone[side + name]] - heads[:, bone[side + name]]
                    goal = rotate(inverse(so_far) @ trunk, limb[:, part])
                    so_far = posed[side + name] = so_far @ swing(rest, goal)
        rotations: list[np.ndarray] = []
        for name, parent in zip(bone, self.parents, strict=True):
            rotations.append(posed[name] if name in posed else rotations[parent])
        return np.stack(rotations, axis=1)

    def _dressed(
        self, shape: int, rng: np.random.Generator | None, bulk: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rest vertices, skin weights and faces."""
        skin = self.vertices[shape]
        if rng is None:
            return skin.astype(np.float32), self.weights, self.faces
        looseness = bulk * rng.random() * rng.uniform(0.5, 1.3, len(_GARMENTS))
        folds = np.sin(skin @ rng.normal(0, 14, (3, 2)) + rng.uniform(0, 6.3, 2)).sum(axis=1)
        thickness = self.garments @ (looseness * list(_GARMENTS.values())) * (1 + 0.25 * folds)
        vertices = skin + self.normals * thickness[:, None]
        if rng.random() > _HEM_SHARE:
            return vertices.astype(np.float32), self.weights, self.faces
        hem, hem_weights = self._hem(vertices, self.heads[shape], rng)
        return (
            np.vstack([vertices, hem]).astype(np.float32),
            np.vstack([self.weights, hem_weights]),
            np.vstack([self.faces, self.hem_faces]),
        )

    def _hem(
        self, vertices: np.ndarray, heads: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A tube from the ribs down, as wide as the trunk, whose lower rings follow the thighs."""
        bone = self.bone
        ribs, hip = heads[bone["Spine"], 1], heads[bone["LeftUpLeg"], 1]
        trunk = vertices[(self.garments[:, 0] + self.garments[:, 2] > 0.9)]
        trunk = trunk[(trunk[:, 1] < ribs + 0.05) & (trunk[:, 1] > hip - 0.05)]
        low, high = trunk.min(axis=0), trunk.max(axis=0)
        drop = min(0.06 + rng.exponential(0.13), 0.6)
        heights = np.array([ribs + 0.08, (ribs + hip) / 2, hip, hip - drop / 2, hip - drop])
        flare = np.array([0.8, 0.97, 1.0, 1 + drop / 4, 1 + drop / 2]) * rng.uniform(0.95, 1.08)
        angles = np.linspace(0, 2 * np.pi, _HEM_SIDES, endpoint=False)
        circle = np.stack([np.cos(angles), 0 * angles, np.sin(angles)], axis=-1)
        points = (low + high) / 2 + flare[:, None, None] * circle * (high - low) / 2
        points[..., 1] = heights[:, None]
        weights = np.zeros((_HEM_RINGS, _HEM_SIDES, len(bone)), np.float32)
        weights[0, :, bone["Spine"]] = weights[1, :, bone["LowerBack"]] = 1
        follows = np.array([0.0, 0.6, 0.85])[:, None]
        leftness = np.clip(0.5 + circle[:, 0], 0, 1)
        weights[2:, :, bone["Hips"]] = 1 - follows
        weights[2:, :, bone["LeftUpLeg"]] = follows * leftness
        weights[2:, :, bone["RightUpLeg"]] = follows * (1 - leftness)
        return points.reshape(-1, 3), weights.reshape(-1, len(bone))


@cache
def load_bodies() -> Bodies:
    """The bundled meshes, read once."""
    return Bodies()


def _vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    a, b, c = vertices[faces.T]
    normals = np.zeros_like(vertices)
    np.add.at(normals, faces, np.cross(b - a, c - a)[:, None])
    return unit(normals)
