"""The room that several cameras see."""

import numpy as np

from forestwalk_ros.core.rigid import moved_points
from forestwalk_ros.synthetic.people.poses import joined
from forestwalk_ros.synthetic.places.scenes import STRIDE, walking
from forestwalk_ros.synthetic.places.studio import Studio, captured_gait, ring, station, stroll


def test_each_camera_sees_the_walker_where_its_pose_says():
    stations = [*ring(2), station("ceiling", (0, 0, 3.2), (0, 0, 0))]
    studio = Studio(stations, [stroll([(0.3, -1), (0.3, 1)], speed=1.2)], seconds=2)
    (joints,) = studio.joints(1.0)
    assert np.allclose(joints[9:11].mean(axis=0), (0.3, 0.2, 0.9), atol=(0.001, 0.001, 0.15))
    assert joints[9, 0] < joints[10, 0]  # walking along y, the left hip is towards -x
    for one in stations:
        head = moved_points(joints[0], np.linalg.inv(one.pose))
        column, row = one.camera.project(head).round().astype(int)
        assert 0.03 < head[2] - studio.depth(one, 1.0)[row, column] / 1000 < 0.2


def test_a_captured_walk_goes_on_for_ever():
    gait = captured_gait(joined([walking(metres) for metres in np.arange(-2, 50) * STRIDE / 20]))
    assert np.allclose(gait(0.4).legs, gait(0.4 + 7 * STRIDE).legs)
    assert np.allclose(gait(0.4).legs, walking(0.4).legs, atol=0.25)
