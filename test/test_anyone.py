"""The bundled networks find anyone, from any mount."""

import os
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT
from frames import QVGA, VGA, errors
from scipy.optimize import linear_sum_assignment

from forestwalk_ros import Camera, PoseEstimator, id_mask
from forestwalk_ros.recordings.clips import Clip
from forestwalk_ros.synthetic.people.bodies import load_bodies
from forestwalk_ros.synthetic.people.stances import random_poses
from forestwalk_ros.synthetic.places.rooms import World, random_rooms
from forestwalk_ros.synthetic.places.scenes import Actor, render_room
from forestwalk_ros.synthetic.sensors.room_sensor import blotches

FEW = (0, 1, 1)
POSES = [random_poses(np.random.default_rng(seed), 1) for seed in range(12)]


@pytest.fixture(scope="module")
def estimator():
    return PoseEstimator()


@pytest.mark.parametrize(
    "world",
    [
        World(("ceiling",), FEW),
        World(("low",), FEW),
        World(("far",), FEW),
        World(crowds=FEW, activities={"lying": 1, "bed": 1, "falling": 1}),
        World(crowds=FEW, activities={"wheelchair": 2, "walker": 1, "crutches": 1}),
        World(crowds=FEW, activities={"reading": 1, "cloth": 1, "reaching": 1, "trolley": 1}),
        pytest.param(
            World(crowds=FEW, children=1),
            marks=pytest.mark.xfail(strict=True, reason="the bundled networks find 0.72 of these"),
        ),
    ],
    ids=["ceiling", "low", "far", "down", "aids", "things", "children"],
)
def test_held_out_people_are_found_with_their_pixels(estimator, world):
    overlaps = []
    for room in random_rooms(np.random.default_rng(1), 60, QVGA, None, True, world):
        mask = id_mask(estimator.detect(room.depth, QVGA), room.depth)
        for owner in 1 + np.flatnonzero(room.visibility() >= 0.5):
            true = room.owners == owner
            own = mask == np.bincount(mask[true]).argmax()
            overlaps.append((own & true).sum() / (own | true).sum() * mask[own].any())
    assert len(overlaps) > 25 and np.mean(np.array(overlaps) > 0.3) > 0.8
    assert np.median(overlaps) > 0.75


@pytest.mark.xfail(reason="the bundled networks put one into 6 of these rooms")
def test_furnished_rooms_without_people_seldom_get_a_skeleton(estimator):
    rooms = random_rooms(np.random.default_rng(1), 150, QVGA, None, True, World(crowds=(1,)))
    assert sum(bool(estimator.detect(room.depth, QVGA)) for room in rooms) <= 4


@pytest.mark.parametrize(("degrees", "distance"), [(40, 4.5), (120, 2.0)])
def test_any_lens_will_do(estimator, degrees, distance):
    focal = 320 / np.tan(np.radians(degrees / 2))
    camera = Camera(640, 480, focal, focal, 319.5, 239.5)
    depth, truth = render_room([Actor(200 / focal * distance, distance)], camera, seed=0)
    (person,) = estimator.detect(depth, camera)
    assert errors(person, truth[0]).mean() < 0.08


@pytest.mark.parametrize("every", [2, 8])
@pytest.mark.parametrize("unit", [np.uint16(1), np.float32(0.001)])
def test_gaps_of_registration_lose_nobody(estimator, shared, every, unit):
    frame = next(iter(Clip(shared / "data/rooms/pcl_five_people.npz")))
    whole, gapped = estimator.detect(frame.depth, frame.camera), frame.depth * unit
    gapped[::every] = gapped[:, ::every] = np.nan if gapped.dtype.kind == "f" else 0
    people = estimator.detect(gapped, frame.camera)
    assert len(people) == len(whole) == 5
    assert np.mean([min(errors(p, one.joints).mean() for p in people) for one in whole]) < 0.06


def test_a_dark_jacket_full_of_holes(estimator):
    moved = []
    for seed, pose in enumerate(POSES):
        depth, (truth,) = render_room([Actor(0, 2.8, pose=pose)], VGA, wall=None, seed=seed)
        (clean,) = estimator.detect(depth, VGA)
        top, bottom = VGA.project(truth[[1, 9]])[:, 1].astype(int)
        jacket = np.s_[min(top, bottom) : max(top, bottom)]
        depth[jacket] *= blotches(depth.shape, 12, np.random.default_rng(seed))[jacket] > 0
        if len(people := estimator.detect(depth, VGA)) == 1:
            moved.append(errors(people[0], clean.joints).mean())
    assert len(moved) >= 11 and np.mean(moved) < 0.05


def test_small_children_get_a_skeleton_of_their_size(estimator):
    heights = np.ptp(load_bodies().vertices[..., 1], axis=1)
    children, sizes = np.flatnonzero((heights > 1.0) & (heights < 1.3)), []
    for seed, pose in enumerate(POSES):
        actor = Actor(0, 2.8, pose=pose, body=children[2 * seed])
        depth, (truth,) = render_room([actor], VGA, seed=seed)
        if len(people := estimator.detect(depth, VGA)) == 1:
            sizes.append(np.ptp(people[0].joints[:, 1]) / np.ptp(truth[:, 1]))
    assert np.sum(np.abs(np.array(sizes) - 1) < 0.15) >= 11


def test_the_harder_real_rooms(estimator, shared):
    marks = found = skeletons = haunted = 0
    for path in sorted((shared / "data").glob("*rooms/*.npz")):
        with np.load(path) as file:
            counts, pixels = file["people"], file.get("marks")
        for index, frame in enumerate(Clip(path)):
            if counts[index] == 0:
                haunted += bool(estimator.detect(frame.depth, frame.camera))
            elif counts[index] > 0 and pixels is not None:
                people = estimator.detect(frame.depth, frame.camera)
                trunks = np.reshape([person.joints[1:3] for person in people], (-1, 1, 2, 3))
                spots = [spot(frame, *pixel) for pixel in pixels[index][: counts[index]]]
                is_near = (
                    np.linalg.norm(trunks - np.array(spots)[:, None], axis=3).min(axis=2) < 0.5
                )
                found += is_near[linear_sum_assignment(is_near, maximize=True)].sum()
                marks, skeletons = marks + len(spots), skeletons + len(people)
    assert marks == 91 and found >= 0.88 * marks and skeletons - found <= 0.08 * marks
    assert haunted <= 1


def spot(frame, column, row):
    column, row = round(column), round(row)
    window = frame.depth[row - 4 : row + 5, column - 4 : column + 5]
    return frame.camera.rays([column, row]) * (np.median(window[window > 0]) / 1000 + 0.08)


def test_finding_people_needs_no_torch_starts_no_thread_and_reports_to_nobody(tmp_path):
    code = """
import os, sys, numpy as np
from forestwalk_ros import Camera, PoseEstimator
PoseEstimator().detect(np.full((240, 320), 2000, np.uint16), Camera(320, 240, 262, 262, 160, 120))
assert "onnxruntime" in sys.modules and not {"torch", "onnx"} & set(sys.modules)
assert len(os.listdir("/proc/self/task")) <= 2  # its import starts one, which sleeps
"""
    # Telemetry would leave its identifier in these folders.
    folders = dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME"), str(tmp_path))
    kept = {k: v for k, v in os.environ.items() if k not in ("CI", "ORT_DISABLE_TELEMETRY")}
    environment = kept | folders | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, "-c", code], check=True, env=environment)
    assert not list(tmp_path.iterdir())
