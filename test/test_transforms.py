from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recorded import link, tf, transform
from scipy.spatial.transform import Rotation, Slerp

from forestwalk_ros.messages.transforms import MAX_FRAMES, TransformBuffer, TransformError
from forestwalk_ros.recordings.storage import typestore

SECOND = 10**9
SEEDS = st.integers(0, 10**6)


def random_pose(seed):
    generator, matrix = np.random.default_rng(seed), np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(generator.normal(size=4)).as_matrix()
    matrix[:3, 3] = generator.normal(size=3)
    return matrix


def moving(*seconds):
    """A robot whose x is the time."""
    buffer = TransformBuffer()
    for time in seconds:
        buffer.add(tf(transform("odom", "base", round(time * SECOND), (time, 0, 0))))
    return buffer


def x_at(buffer, seconds):
    return buffer.lookup("odom", "base", round(seconds * SECOND))[0, 3]


@given(SEEDS)
def test_a_look_up_goes_up_one_branch_and_down_the_other(seed):
    a, b, c, d = (random_pose(seed + i) for i in range(4))
    buffer = TransformBuffer()
    buffer.add(tf(link("map", "base", 5, a), link("/map", "/table", 5, c)))
    buffer.add(tf(link("base", "camera", 0, b), link("table", "cup", 0, d)), static=True)
    assert buffer.lookup("cup", "/camera", 5) == pytest.approx(np.linalg.inv(c @ d) @ a @ b)


@pytest.mark.parametrize("little_endian", [True, False])
@settings(max_examples=20)
@given(st.lists(st.text("aé", min_size=1, max_size=9), min_size=2, max_size=4, unique=True))
def test_serialised_transforms_give_the_same(little_endian, names):
    pairs = list(pairwise(names))
    message = tf(*(link(*pair, SECOND + 5, random_pose(k)) for k, pair in enumerate(pairs)))
    raw = typestore().serialize_cdr(message, message.__msgtype__, little_endian=little_endian)
    (buffer := TransformBuffer()).add_serialised(bytes(raw))
    for k, pair in enumerate(pairs):
        assert buffer.lookup(*pair, SECOND + 5) == pytest.approx(random_pose(k))


def test_a_static_link_that_is_sent_anew_or_starts_to_move_is_followed():
    buffer = TransformBuffer()
    for seed, static in enumerate((True, True, False, False)):
        buffer.add(tf(link("base", "camera", seed + 1, random_pose(seed))), static)
        for _ in range(3):
            found = buffer.lookup("base", "camera", seed + 1)
            assert found == pytest.approx(random_pose(seed))
            found *= 0  # the caller's own


@given(SEEDS, st.integers(0, 100))
def test_interpolation_is_linear_and_spherical(seed, percent):
    first, last, buffer = random_pose(seed), random_pose(seed + 1), TransformBuffer()
    buffer.add(tf(link("map", "base", 200, last), link("map", "base", 100, first)))
    found, share = buffer.lookup("map", "base", 100 + percent), percent / 100
    turns = Slerp([0, 1], Rotation.from_matrix([first[:3, :3], last[:3, :3]]))
    assert found[:3, :3] == pytest.approx(turns(share).as_matrix(), abs=1e-7)
    assert found[:3, 3] == pytest.approx((1 - share) * first[:3, 3] + share * last[:3, 3])


def test_motion_is_continued_for_a_tenth_of_a_second_and_no_more():
    buffer = moving(1.0, 1.05)
    assert x_at(buffer, 1.12) == pytest.approx(1.12)
    with pytest.raises(TransformError, match=r"'base' is 0\.250 s older"):
        x_at(buffer, 1.3)
    with pytest.raises(TransformError, match=r"0\.500 s newer"):
        x_at(buffer, 0.5)


def test_what_is_missing_is_named():
    buffer = moving(1)
    buffer.add(tf(transform("a", "b", 0, (0, 0, 0)), transform("b", "a", 0, (0, 0, 0))), True)
    with pytest.raises(TransformError, match="no frame 'map'"):
        buffer.lookup("map", "base", SECOND)
    with pytest.raises(TransformError, match="does not connect"):
        buffer.lookup("a", "base", SECOND)


def test_what_tf2_discards_is_discarded():
    buffer = TransformBuffer()
    buffer.add(
        tf(
            transform("map", "nan", 1, (np.nan, 0, 0)),
            transform("map", "unnormalised", 1, (0, 0, 0), (0, 0, 0, 0)),
            transform("", "orphan", 1, (0, 0, 0)),
            transform("self", "self", 1, (0, 0, 0)),
        )
    )
    assert buffer.frames == set()


def test_a_clock_that_jumps_back_starts_afresh():
    assert x_at(moving(100, 101, 1, 2), 1.5) == pytest.approx(1.5)


def test_old_samples_and_silent_frames_are_forgotten_but_static_ones_stay():
    buffer = moving(*range(1, 60))
    with pytest.raises(TransformError, match="newer"):
        x_at(buffer, 30)
    buffer.add(tf(transform("base", "camera", 0, (0, 0, 1))), static=True)
    buffer.add(tf(*(transform("base", f"visitor_{n}", 1, (0, 0, 0)) for n in range(2000))))
    assert len(buffer.frames) <= MAX_FRAMES + 1
    buffer.clear()
    assert buffer.frames == {"base", "camera"}
