"""Prints each kernel that the node's work on frames needs, and that its start has not prepared."""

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


def prepared():
    return {
        (f"{name}.{kernel.__name__}", len(kernel.signatures))
        for name, module in list(sys.modules.items())
        if name.startswith("forestwalk_ros.")
        for kernel in vars(module).values()
        if isinstance(kernel, Dispatcher)
    }


if __name__ == "__main__":
    level = Camera(320, 240, 262.5, 262.5, 159.5, 119.5)
    cameras = [level, replace(level, roll=90, distortion=(0.1, 0, 0, 0), radial=True)]
    scenes = [render_room([Actor(x=-0.4), Actor(x=0.4)], camera)[0] for camera in cameras]
    rays = level.pixel_rays()
    estimator = build_estimator(Settings(**{spec.name: spec.default for spec in PARAMETERS}))
    before = prepared()
    tracker, outputs = Tracker(estimator), Outputs(CLASSES, estimator.skeleton)
    for camera, scene in zip(cameras, scenes, strict=True):
        frames = [(scene, {}), (scene / np.float32(1000), {}), (scene.byteswap().view(">u2"), {})]
        frames += [(scene, {"up": camera.up, "camera_pose": np.eye(4)})] * 2
        frames += [(scene, {"mask": (scene < 3000).astype(kind)}) for kind in (np.uint8, np.uint16)]
        for number, (depth, hints) in enumerate(frames):
            people = tracker.update(depth, camera, number / 30, **hints)
            result = outputs.advance(number, "eye", depth, camera, people, ("map", np.eye(4)))
            for name in set(OUTPUTS) - {"detections"}:  # which has no kernel, and needs a package
                OUTPUTS[name].build(result)
        Diagnosis(estimator).check(np.full_like(scene, 3000), camera)
        CloudDecoder().decode(cloud(rays))
    print(*sorted(name for name, _ in prepared() - before))
