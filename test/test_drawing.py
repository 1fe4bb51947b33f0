from itertools import combinations

import numpy as np
from recorded import CAMERA, walk

from forestwalk_ros.core.drawing import depth_picture, draw_people, person_colour
from forestwalk_ros.core.person import Person
from forestwalk_ros.core.skeleton import BODY


def drawn(joints, person_id=3):
    person = Person(joints, np.ones(15), np.zeros((15, 4)), person_id)
    return draw_people(walk()[0][0].depth, CAMERA, [person], BODY)


def test_a_bone_has_its_person_s_colour():
    joints = walk()[1][0, 0]
    shin = joints[[BODY.names.index("left_knee"), BODY.names.index("left_ankle")]]
    column, row = np.rint(CAMERA.project(shin).mean(axis=0)).astype(int)
    around = drawn(joints)[row, column - 1 : column + 2].tolist()
    assert list(person_colour(3)) in around


def test_joints_behind_or_at_the_lens_are_left_out():
    joints = np.array([[1, 1, -1], [1, 1, 1e-12], [1, 1, 0]] * 5, np.float32)
    assert np.array_equal(drawn(joints), draw_people(walk()[0][0].depth, CAMERA, [], BODY))


def test_nearer_is_lighter_and_no_reading_darkest():
    depth = np.zeros((120, 160), np.float32)
    depth[0, :3] = 1, 5, np.nan
    near, far, missing = draw_people(depth, CAMERA, [], BODY)[0, :3, 0]
    assert near > far > missing


def test_people_who_come_together_differ_in_colour():
    for first, second in combinations(map(person_colour, range(1, 7)), 2):
        assert np.abs(np.subtract(first, second)).max() > 60


def test_people_s_colours_take_no_grey_from_the_depth():
    depth = np.linspace(0, 65535, 120 * 160).astype(np.uint16).reshape(120, 160)
    unseen = [Person(np.full((15, 3), -1.0), np.ones(15), np.zeros((15, 4)), n) for n in range(99)]
    assert np.array_equal(draw_people(depth, CAMERA, unseen, BODY), depth_picture(depth))
