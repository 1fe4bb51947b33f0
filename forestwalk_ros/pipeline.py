"""The pipeline, from a frame to its people, and its two fronts."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .core.camera import Camera
from .core.depth import SATURATED, along_axis, check_depth, millimetres
from .core.files import PathLike
from .core.frame import Frame, Result
from .core.patch import make_patch
from .core.person import Evidence, Person, all_readings, id_mask
from .detection.detector import MAX_BODIES
from .detection.finder import DETECTORS
from .detection.scene import Body, survey
from .modelfile.model import Model, load_model
from .pose.methods import METHODS
from .pose.poser import Posed, Poser
from .pose.settings import Options
from .tracking.anatomy import Anatomy
from .tracking.description import Figure
from .tracking.observation import Observation, Pose
from .tracking.track import Track
from .tracking.tracks import MEMORY, Tracks, assignment
from .video import Video


class Subject(NamedTuple):
    """A body on its way through the stages. A video adds the last two."""

    body: Body
    seen: Observation  # in the fixed frame
    expected: np.ndarray | None = None  # its joints of a moment ago, in the optical frame
    track: Track | None = None


class Pipeline:
    """Frames to people. It keeps no state, and threads may share it, unless it is `for_video`.

    `model` is a model file, or None for the bundled one. `settings` are the fields of `Options`.
    """

    def __init__(self, model: PathLike | Model | None = None, **settings: Any) -> None:
        options = Options(**settings)
        self.model = model if isinstance(model, Model) else load_model(model)
        self.skeleton, self.settings = self.model.skeleton, options.resolve(self.model)
        self.limits, self.max_people = options.limits, options.max_people or MAX_BODIES
        self.poser = Poser(self.model, self.settings)
        self._anatomy = Anatomy.of(self.skeleton)
        self.id_memory = MEMORY if options.id_memory is None else options.id_memory
        self._video: Video | None = None
        self.reset()

    def process(self, frame: Frame) -> Result:
        """Everyone in a frame. A frame that is refused leaves the tracks as they were."""
        frame, video = frame.checked(), self._video
        if video and not video.continues_with(frame):
            self.reset()
        seen, time, last = video.advance(frame) if video else (frame, None, None)
        detector = self._detectors["mask" if frame.mask is not None else self.skeleton.finder]

        scene = survey(seen, detector.uses_floor, self.limits, time, video.scene if video else None)
        if video:
            video.scene = scene
        bodies = sorted(detector.find(scene, last), key=Body.distance)
        up, floor = scene.grid.to_source.dot(scene.up), scene.optical_floor()
        subjects = self._associate(bodies, up, floor)
        poses = self._estimate(subjects)
        people = self._follow(poses, video) if video else self._number(poses)
        return Result(frame, people, floor)

    def locate(self, depth: np.ndarray, camera: Camera) -> Person | None:
        """The pose stages alone, for an image of one body whose other pixels are invalid."""
        check_depth(depth, camera)
        depth = millimetres(along_axis(depth, camera)[0])
        patch = make_patch(depth, camera.lens, camera.up, self.skeleton.size, *self.limits)
        if patch is None:
            return None
        seen = Observation(patch.centre, np.array(camera.up, np.float64))
        return self._person(1, self.poser.alone(patch), seen, all_readings)

    def for_video(self, after: "Pipeline | None" = None) -> "Pipeline":
        """One with the same weights that tracks, for one camera. It takes over `after`'s ids."""
        other = copy(self)
        other._video = None
        other.reset()
        other._video = (after and after._video) or Video(Tracks(self.skeleton))
        other._video.tracks.forget_poses(self.skeleton)
        other._video.tracks.memory = self.id_memory
        other._video.last = other._video.scene = None
        return other

    def reset(self) -> None:
        """Forget everyone."""
        names = self.skeleton.finder, "mask"
        self._detectors = {
            name: DETECTORS[name](self.skeleton, self.model.networks, self.settings.slack)
            for name in names
        }
        if self._video:
            self._video.reset()

    def warm_up(self, extras: bool = True) -> None:
        """Compile or load the kernels now, so that no frame waits for one.

        The `extras` are those that only float depth, masks and people's own pixels need.
        """
        camera, depth = Camera(64, 64, 64, 64, 32, 32), np.zeros((64, 64), np.uint16)
        depth[52:] = 60_000 / np.arange(20, 32)[:, None]  # a floor
        blob = np.zeros(depth.shape, np.uint8)
        blob[12:52, 20:32], blob[12:52, 32:44] = 1, 2
        depth[blob > 0] = min(1000 * self.skeleton.size, SATURATED - 1)
        rehearsal = self.for_video() if self._video else copy(self)
        rehearsal.limits = 1, SATURATED - 1
        detector = rehearsal._detectors[self.skeleton.finder]
        detector.warm_up(survey(Frame(depth, camera), detector.uses_floor))
        for number, mask in enumerate((None, None, blob, blob)):
            for person in rehearsal.process(Frame(depth, camera, number / 100, mask)).people:
                person.moved(np.eye(4))
        self.poser.warm_up()
        if self._video:
            assignment(np.ones((2, 2)))
        if extras:
            metres = depth / np.float32(1000)
            id_mask(rehearsal.process(Frame(metres, camera, 0.04, blob > 0)).people, metres)

    def _associate(
        self, bodies: list[Body], up: np.ndarray, floor: np.ndarray | None
    ) -> list[Subject]:
        observations = [
            Observation(b.patch.centre, up, b.score, b.is_distinct, floor) for b in bodies
        ]
        if (video := self._video) is None:
            return list(map(Subject, bodies, observations))
        now, in_turns = video.clock.now, METHODS[self.settings.method].keeps_mistakes
        observations = video.observe(observations)
        takes_starts = not self.settings.takes_rough
        tracks, subjects = video.tracks.associate(observations, now), []
        for body, seen, track in zip(bodies, observations, tracks, strict=True):
            joints = track.expected_joints(now, in_turns) if track and takes_starts else None
            expected = None if joints is None else video.to_optical(joints)
            subjects.append(Subject(body, seen, expected, track))
        return subjects

    def _estimate(self, subjects: list[Subject]) -> Iterator[tuple[Subject, Posed]]:
        """Past `max_people`, none is posed unless asked for."""
        for first in range(0, len(subjects), self.max_people):
            batch = subjects[first : first + self.max_people]
            bodies, expected = [one.body for one in batch], [one.expected for one in batch]
            yield from zip(batch, self.poser.pose(bodies, expected), strict=True)

    def _number(self, poses: Iterable[tuple[Subject, Posed]]) -> list[Person]:
        return [
            self._person(number, posed, subject.seen, subject.body.cut_out)
            for number, (subject, posed) in enumerate(islice(poses, self.max_people), 1)
        ]

    def _follow(self, poses: Iterable[tuple[Subject, Posed]], video: Video) -> list[Person]:
        people, bodies, tracks, now = [], [], video.tracks, video.clock.now
        for (body, seen, _, track), posed in poses:
            if (track := track or tracks.begin(seen, now)) is None:
                continue
            estimate, joints = posed.estimate, posed.joints
            pose = Pose(video.to_fixed(joints), estimate.confidence, estimate.facing)
            tracks.update(track, seen, pose, now)
            # Telling who somebody is takes fresh looks, since a carried pose repeats its mistakes.
            bodies.append(body._replace(joints=joints, carry=body.carry if track.id else None))
            if track.id:
                if track.is_turned:
                    posed = Posed(posed.patch, estimate.reordered(self._anatomy.twins))
                evidence = self._evidence(posed, body.cut_out)
                people.append(track.person(evidence, video.placement, np.float32))
            if len(people) == self.max_people:
                break
        video.last = bodies
        return people

    def _person(self, number: int, posed: Posed, seen: Observation, cut_out: Callable) -> Person:
        figure = Figure(self._anatomy)
        figure.update(posed.joints.astype(np.float64), posed.estimate.confidence, seen)
        return figure.person(number, seen.score, self._evidence(posed, cut_out), dtype=np.float32)

    def _evidence(self, posed: Posed, cut_out: Callable) -> Evidence:
        (patch, estimate), parts = posed, self.poser.parts(posed.patch)
        return Evidence(patch.view, estimate.paths, estimate.hypotheses, cut_out, parts)


class PoseEstimator:
    """Skeletons from single depth images. It keeps no state, and threads may share it.

    `model` is a model file, or None for the bundled one. `settings` are `preset`, `method` and the
    other fields of `Options`; docs/python.md explains them.
    """

    def __init__(self, model: PathLike | Model | None = None, **settings: Any) -> None:
        self.pipeline = pipeline = Pipeline(model, **settings)
        self.model, self.skeleton, self.settings = (
            pipeline.model,
            pipeline.skeleton,
            pipeline.settings,
        )
        self.joint_names, self.max_people = self.skeleton.names, pipeline.max_people
        self.min_depth, self.max_depth = (limit / 1000 for limit in pipeline.limits)

    def locate(self, body_depth: np.ndarray, camera: Camera) -> Person | None:
        """The skeleton of the one body in an image whose other pixels are invalid, or None."""
        return self.pipeline.locate(body_depth, camera)

    def detect(
        self,
        depth: np.ndarray,
        camera: Camera,
        *,
        mask: np.ndarray | None = None,
        up: np.ndarray | None = None,
    ) -> list[Person]:
        """Everyone in a scene, nearest first, numbered from 1.

        `mask` replaces the search for people: 0 or False for nobody, else a number per person.
        `up` points against gravity, in the optical frame.
        """
        return self.pipeline.process(Frame(depth, camera, 0.0, mask, up)).people

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that the first frame does not wait for it."""
        self.pipeline.warm_up()


class Tracker:
    """Lasting ids and steady joints. Ids count up from 1, and are never used twice."""

    def __init__(self, estimator: PoseEstimator | None = None) -> None:
        self._estimator = estimator or PoseEstimator()
        self.pipeline = self._estimator.pipeline.for_video()

    @property
    def estimator(self) -> PoseEstimator:
        """Another may be set at any time; people keep their ids."""
        return self._estimator

    @estimator.setter
    def estimator(self, estimator: PoseEstimator) -> None:
        self._estimator, self.pipeline = estimator, estimator.pipeline.for_video(self.pipeline)

    def update(
        self,
        depth: np.ndarray,
        camera: Camera,
        stamp: float,
        *,
        mask: np.ndarray | None = None,
        up: np.ndarray | None = None,
        camera_pose: np.ndarray | None = None,
    ) -> list[Person]:
        """As `PoseEstimator.detect`, for the next frame of a video. `stamp` is in seconds.

        `camera_pose` is the 4×4 matrix from the optical frame to any fixed one, for a camera that
        moves. Joints stay in the optical frame.
        """
        return self.pipeline.process(Frame(depth, camera, stamp, mask, up, camera_pose)).people

    def reset(self) -> None:
        """Forget everyone."""
        self.pipeline.reset()

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that the first frames do not wait for it."""
        self.pipeline.warm_up()
