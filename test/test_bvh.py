"""BVH files of the rigs that animation tools write."""

from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from forestwalk_ros.core.errors import RecordingError
from forestwalk_ros.synthetic.people.bvh import read_bvh
from forestwalk_ros.synthetic.people.bvh_file import parse_bvh

# A name's form, the sides, the bones of an arm and of a leg, and the head. + joins a bone's pieces.
PLAIN = "Arm ForeArm Hand UpLeg Leg Foot"
UNITY = "UpperArm LowerArm Hand UpperLeg LowerLeg Foot"
BIPED = "UpperArm Forearm Hand Thigh Calf Foot"
RIGS = {
    "cmu": ("{side}{bone}", "Left Right", PLAIN, "Head"),
    "asf": ("{side}{bone}", "l r", "humerus radius hand femur tibia foot", "head"),
    "mixamo": ("mixamorig:{side}{bone}", "Left Right", PLAIN, "mixamorig:Head"),
    "motionbuilder": ("Robot_{side}{bone}", "Left Right", PLAIN, "Robot_Head"),
    "rigify": ("{bone}.{side}", "L R", "upper_arm forearm hand thigh shin foot", "spine.006"),
    "rigify deform": (
        "DEF-{bone}.{side}",
        "L R",
        "upper_arm+upper_arm.001 forearm+forearm.001 hand thigh+thigh.001 shin+shin.001 foot",
        "DEF-spine.006",
    ),
    "biped": ("Bip01 {side} {bone}", "L R", BIPED, "Bip01 Head"),
    "cat": ("Base{side}{bone}", "L R", "Arm1 Arm2 ArmPalm Leg1 Leg2 LegAnkle", "BaseHead"),
    "character creator": ("CC_Base_{side}_{bone}", "L R", BIPED, "CC_Base_Head"),
    "unreal": ("{bone}_{side}", "l r", "upperarm lowerarm hand thigh calf foot", "head"),
    "daz": (
        "{side}{bone}",
        "l r",
        "ShldrBend+ShldrTwist ForearmBend+ForearmTwist Hand ThighBend+ThighTwist Shin Foot",
        "head",
    ),
    "xsens": ("{side}{bone}", "Left Right", "Shoulder Elbow Wrist Hip Knee Ankle", "Head"),
    "bandai namco": ("{bone}_{side}", "L R", UNITY, "Head"),
    "rokoko": ("{side}{bone}", "Left Right", "Arm ForeArm Hand Thigh Shin Foot", "Head"),
    "smpl": ("m_avg_{side}_{bone}", "L R", "Shoulder Elbow Wrist Hip Knee Ankle", "m_avg_Head"),
    "vroid": ("J_Bip_{side}_{bone}", "L R", UNITY, "J_Bip_C_Head"),
    "side last": ("{bone}{side}", "L R", UNITY, "Head"),
}


def bvh(rig="cmu", positions=None, tips=1.0, toes=True):
    """One frame of a bent pose. `positions`: the share of each offset that channels repeat."""
    form, sides, bones, head = RIGS[rig]
    values, bends = [], (np.random.default_rng(n).uniform(-40, 40, 3) for n in count())

    def joint(name, offset, inside, angles=(0, 0, 0), channels=""):
        own = list(angles)
        if positions is not None:
            channels, own = "Xposition Yposition Zposition ", [*offset * positions, *own]
        values.extend(own)
        return (
            f"JOINT {name}\n{{\nOFFSET {' '.join(map(str, offset))}\n"
            f"CHANNELS {len(own)} {channels}Zrotation Xrotation Yrotation\n{inside()}}}\n"
        )

    def end(offset):
        return "End Site\n{{\nOFFSET {} {} {}\n}}\n".format(*np.multiply(offset, tips))

    def chain(names, offsets, last, angles=None):
        if not names:
            return last()
        first, _, piece = names[0].partition("+")
        if piece:
            names, offsets = (
                [first, piece, *names[1:]],
                [offsets[0], *[offsets[1] / 2] * 2, *offsets[2:]],
            )
        angles = next(bends) if angles is None else angles
        still = (0, 0, 0) if piece else None
        return joint(first, offsets[0], lambda: chain(names[1:], offsets[1:], last, still), angles)

    def limbs(own, offsets, last):
        text = ""
        for side, sign in zip(sides.split(), (1, -1), strict=True):
            names = ["+".join(form.format(side=side, bone=b) for b in o.split("+")) for o in own]
            text += chain(names, np.multiply(offsets, (sign, 1, 1)), lambda s=sign: last(s))
        return text

    def top():
        arms = [(18, 20, 0), (28, 0, 0), (25, 0, 0)]
        text = limbs(bones.split()[:3], arms, lambda sign: end((sign * 8, 0, 0)))
        return text + chain([head], np.array([(0, 30, 0)]), lambda: end((0, 10, 0)))

    def foot(_):
        toe = np.array([0, -4, 14])
        return joint("Toe", toe, lambda: end(toe / 3)) if toes else end(toe)

    def body():
        def ik(names):  # as in Unreal's rig
            return joint(names[0], np.ones(3), lambda: ik(names[1:])) if names else end((1, 0, 0))

        text = ik(["ik_hand_root", "ik_hand_gun", "ik_hand_l"])
        text += limbs(bones.split()[3:], [(9, -5, 0), (0, -42, 0), (0, -42, 0)], foot)
        return text + chain(["Spine"], np.array([(0, 20, 0)]), top)

    tree = joint("Hips", np.zeros(3), body).replace("JOINT", "ROOT", 1)
    return f"HIERARCHY\n{tree}MOTION\nFrames: 1\nFrame Time: 0.03\n{' '.join(map(str, values))}\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("motions") / "clip.bvh"

    def read(text):
        path.write_bytes(text.encode())
        return read_bvh(path)

    return read


def assert_same(poses, others):
    for one, other in zip(poses, others, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-5)


@pytest.mark.parametrize("rig", RIGS)
def test_every_rig_gives_the_same_pose(read, rig):
    assert_same(read(bvh(rig)), read(bvh()))


@pytest.mark.parametrize("positions", [1, 0])
def test_six_channels_and_end_sites_of_no_length_give_the_same_pose(read, positions):
    text = "\ufeff" + bvh("bandai namco", positions, tips=0).replace("\n", "\r\n")
    assert_same(read(text), read(bvh()))


def test_a_foot_with_neither_toes_nor_length_points_forward(read):
    shins, feet = read(bvh(tips=0, toes=False)).legs[0, :, 1:].swapaxes(0, 1)
    assert (shins * feet).sum(axis=1) == pytest.approx(0, abs=1e-5) and (feet[:, 2] > 0.3).all()


@given(st.permutations("XYZ"), st.lists(st.floats(-180, 180), min_size=3, max_size=3))
def test_channels_turn_in_the_order_that_they_are_listed(order, angles):
    channels = " ".join(f"{axis}rotation" for axis in order)
    text = f"ROOT a {{ CHANNELS 3 {channels}\nEnd Site {{ OFFSET 1 2 3 }} }}\nMOTION\nFrames: 8\n"
    motion = parse_bvh(text + "Frame Time: 0.0166667" + "\n{} {} {}".format(*angles) * 8, 15)
    expected = Rotation.from_euler("".join(order), angles, degrees=True).apply([1, 2, 3])
    assert motion.positions[:, 1] == pytest.approx(np.array([expected] * 2), abs=1e-9)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Frames: 1", "Frames: 9", "declares 9 frames"),
        ("0.03\n", "0.03\n1 ", "each frame needs"),
        ("}\n", "", "braces"),
        ("JOINT Head", "JOINT Top", "named as a head"),
        ("JOINT Toe", "JOINT a {\n" * 3000, "more than 2000 joints"),
    ],
    ids=range(5),
)
def test_a_fault_is_named(read, old, new, cause):
    with pytest.raises(RecordingError, match=cause):
        read(bvh().replace(old, new, 1))


@given(st.integers(0, 4000), st.integers(0, 60), st.text("01.-e{} \nx", max_size=4))
def test_damage_gives_a_pose_or_a_recording_error(read, at, cut, typed):
    text = bvh()
    try:
        assert np.isfinite(read(text[:at] + typed + text[at + cut :]).arms).all()
    except RecordingError as error:
        assert "clip.bvh" in str(error)
