"""Prints each kernel that the node's usual work needs, and that its start has not prepared; and
each that other work needs after a tracker's whole `warm_up`."""

import sys
from dataclasses import replace

import numpy as np
from encoders import cloud
from numba.core.dispatcher import Dispatcher

from forestwalk_ros import Camera, Tracker
from forestwalk_ros.diagnosis import Diagnosis
from forestwalk_ros.messages.clouds import CloudDecoder
from forestwalk_ros.messages.outputs import OUTPUTS, Outputs
from forestwalk_ros.ros.live_classes import CLASSES
from forestwalk_ros.ros.pose_parameters import PARAMETERS, Settings, build_estimator
from forestwalk_ros.synthetic.places.scenes import Actor, render_room

NEVER = {"detections", "parts"}  # one needs a package; the other's forest is read when asked for
OF_PIXELS = {"mask", "depth_without_people", "debug_image", "roi", "cropped"}


def prepared():
    return {
        (f"{name}.{kernel.__name__}", len(kernel.signatures))
        for name, module in list(sys.modules.items())
        if name.startswith("forestwalk_ros.")
        for kernel in vars(module).values()
        if isinstance(kernel, Dispatcher)
    }


def run(tracker, scenes, frames_of, left_out):
    points = cloud(next(iter(scenes)).pixel_rays())
    before, outputs = prepared(), Outputs(CLASSES, tracker.estimator.skeleton)
    for camera, scene in scenes.items():
        for number, (depth, hints) in enumerate(frames_of(scene, camera)):
            people = tracker.update(depth, camera, number / 30, **hints)
            result = outputs.advance(number, "eye", depth, camera, people, ("map", np.eye(4)))
            for name in set(OUTPUTS) - left_out:
                OUTPUTS[name].build(result)
        Diagnosis(tracker.estimator).check(np.full_like(scene, 3000), camera)
    CloudDecoder().decode(points)
    print(*sorted(name for name, _ in prepared() - before))


def usual(scene, camera):
    frames = [(scene, {}), (scene, {}), (scene.byteswap().view(">u2"), {})]
    return frames + [(scene, {"up": camera.up, "camera_pose": np.eye(4)})] * 2


def extra(scene, camera):
    masks = [(scene, {"mask": (scene < 3000).astype(kind)}) for kind in (np.uint8, np.uint16)]
    return [(scene / np.float32(1000), {}), *masks]


if __name__ == "__main__":
    level = Camera(320, 240, 262.5, 262.5, 159.5, 119.5)
    cameras = [level, replace(level, roll=90, distortion=(0.1, 0, 0, 0), radial=True)]
    scenes = {camera: render_room([Actor(x=-0.4), Actor(x=0.4)], camera)[0] for camera in cameras}
    tracker = Tracker(build_estimator(Settings(**{s.name: s.default for s in PARAMETERS})))
    run(tracker, scenes, usual, NEVER | OF_PIXELS)
    tracker.warm_up()
    run(tracker, scenes, extra, NEVER)
