"""Labelled sets held as patches, so that many settings can be scored on them quickly."""

import tempfile
import time
from copy import copy
from functools import cache
from typing import NamedTuple

import numpy as np
from common import SHARED

from forestwalk_ros import PoseEstimator
from forestwalk_ros.core.depth import millimetres
from forestwalk_ros.core.files import bundled
from forestwalk_ros.core.patch import make_patch, to_camera
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.evaluation.examples import read_examples
from forestwalk_ros.evaluation.scores import aligned
from forestwalk_ros.modelfile.model import load_model
from forestwalk_ros.modelfile.networks import Networks, load_networks
from forestwalk_ros.recordings.clips import Clip
from forestwalk_ros.synthetic.generator import write_clips

TUNING = ("sa", "s1", "s2")  # the subjects that choices were made on; the others only report


class Labelled(NamedTuple):
    patches: list
    joints: np.ndarray  # in the optical frame
    subjects: np.ndarray

    @classmethod
    def of(cls, paths, every=1):
        rows = [
            (
                make_patch(millimetres(e.depth), e.camera.lens, e.camera.up, BODY.size),
                e.joints,
                e.subject,
            )
            for path in paths
            for number, e in enumerate(read_examples(path, BODY))
            if number % every == 0
        ]
        patches, joints, subjects = zip(*(row for row in rows if row[0]), strict=True)
        return cls(list(patches), np.array(joints), np.array(subjects))

    def where(self, chosen):
        rows = np.flatnonzero(chosen)
        return Labelled([self.patches[i] for i in rows], self.joints[rows], self.subjects[rows])

    def run(self, method):
        """The joints that a method finds, and its microseconds per patch."""
        method(self.patches[0].pixels)
        began = time.process_time()
        found = [method(patch.pixels).joints for patch in self.patches]
        taken = (time.process_time() - began) / len(found) * 1e6
        return np.array(
            [to_camera(j, p.view) for j, p in zip(found, self.patches, strict=True)]
        ), taken

    def hits(self, joints, align=False):
        """1 within 10 cm, else 0; NaN where there is no label."""
        offsets = joints - self.joints
        errors = np.linalg.norm(aligned(offsets, self.subjects) if align else offsets, axis=2)
        return np.where(np.isnan(errors), np.nan, errors <= 0.1)

    def accuracy(self, method, align=False):
        return float(np.nanmean(self.hits(self.run(method)[0], align)))


def method(model=None, **settings):
    return PoseEstimator(model, **settings).pipeline.poser.method


def in_floats():
    """The bundled model, with its networks in floats. This needs torch and onnx."""
    from forestwalk_ros.training.networks import layers
    from forestwalk_ros.training.networks.recipe import packed

    networks, model, arrays = load_networks(bundled("models/networks.npz")), copy(load_model()), {}
    for name, table in (("scene", layers.SCENE), ("body", layers.BODY)):
        arrays |= packed(name, layers.UNet(table).load(networks.weights(name)), None)
    model.networks = Networks.from_arrays(arrays)
    return model


def real_paths(name, pattern="*"):
    return sorted((SHARED / "data" / name).glob(f"{pattern}.npz"))


def recording(name):
    """A real clip's depth images, its camera, and its frames a second."""
    frames = list(Clip(SHARED / f"data/{name}.npz"))
    seconds = frames[-1].stamp - frames[0].stamp
    return (
        [f.depth for f in frames],
        frames[0].camera,
        (len(frames) - 1) / seconds if seconds else 30,
    )


@cache
def real(name, every=1):
    return Labelled.of(real_paths(name), every)


@cache
def held_out(motions, frames):
    """Bodies and motions that no model has seen, facing any way."""
    with tempfile.TemporaryDirectory() as folder:
        return Labelled.of(write_clips(folder, frames, motions=motions, held_out=True))


def figure(rows, columns):
    from matplotlib.figure import Figure

    page = Figure((3.6 * columns, 2.9 * rows), layout="constrained")
    axes = page.subplots(rows, columns, squeeze=False).ravel()
    for one in axes:
        one.grid(alpha=0.3)
    return page, axes
