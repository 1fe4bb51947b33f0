"""Bags as users' recorders and label sources write them."""

import resource
from contextlib import contextmanager
from functools import cache

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from scipy.spatial.transform import Rotation

from forestwalk_ros import JOINTS, Camera
from forestwalk_ros.core.person import Person
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.messages.classes import depth_image, header, info_message
from forestwalk_ros.messages.outputs import OUTPUTS, Outputs
from forestwalk_ros.recordings import Frame
from forestwalk_ros.recordings.bag_writer import classes
from forestwalk_ros.recordings.storage import typestore
from forestwalk_ros.synthetic.places.scenes import Actor, render_room

DEPTH, INFO, OPTICAL = "/camera/depth/image_raw", "/camera/depth/camera_info", "optical"
START, PERIOD = 1_700_000_000_123_456_789, 40_000_000
CAMERA = Camera(160, 120, 131.0, 131.0, 79.5, 59.5)
# The numbers of k4abt_joint_id_t, and the frames of openni_tracker, in the order of JOINTS.
AZURE_IDS = (26, 3, 1, 5, 12, 6, 13, 7, 14, 18, 22, 19, 23, 20, 24)
OPENNI = (
    "head",
    "neck",
    "torso",
    *(n.replace("wrist", "hand").replace("ankle", "foot") for n in JOINTS[3:]),
)
FORMS = ("skeletons", "poses", "markers", "tf", "csv")


def write_bag(path, messages, storage="MCAP", compression="NONE", in_order=True):
    """`messages` are (topic, time of recording, message)."""
    writer, connections = Writer(path, version=8, storage_plugin=StoragePlugin[storage]), {}
    writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        for topic, logged, message in sorted(messages, key=lambda entry: entry[1] * in_order):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=typestore())
            writer.write(connections[topic], logged, typestore().serialize_cdr(message, kind))
    return path


def images(frames, topic=DEPTH):
    return [
        (topic, f.stamp_ns, depth_image(classes(), stamped(f.stamp_ns, f.frame_id), f.depth))
        for f in frames
    ]


def infos(frames, topic=INFO):
    return [
        (topic, f.stamp_ns, info_message(classes(), stamped(f.stamp_ns, f.frame_id), f.camera))
        for f in frames
    ]


def depth_messages(frames):
    return infos(frames) + images(frames)


def clouds(frames, topic="/camera/points"):
    c, messages = classes(), []
    for frame in frames:
        points = (frame.camera.pixel_rays() * frame.depth[..., None] / 1000).astype("<f4")
        message = c.PointCloud2(
            header=stamped(frame.stamp_ns, frame.frame_id),
            height=frame.camera.height,
            width=frame.camera.width,
            fields=[
                c.PointField(name=name, offset=4 * i, datatype=7, count=1)
                for i, name in enumerate("xyz")
            ],
            point_step=12,
            row_step=points[0].nbytes,
            data=c.octets(points),
        )
        messages.append((topic, frame.stamp_ns, message))
    return messages


@contextmanager
def full_disk(size):
    """No file of this process can grow past `size` bytes."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def stamped(stamp, frame_id=OPTICAL):
    return header(classes(), stamp, frame_id)


def noise_frames(count, camera=CAMERA, first=0):
    shape = (camera.height, camera.width)
    return [
        Frame(
            np.random.default_rng(i).integers(1, 5000, shape, np.uint16),
            camera,
            START + i * PERIOD,
            OPTICAL,
        )
        for i in range(first, first + count)
    ]


@cache
def walk(others=(), alone=False, count=30):
    """Frames of someone who crosses a room at 1 m/s, and all joints (frames, people, 15, 3)."""
    frames, joints = [], []
    for index in range(count):
        actors = [Actor(x=-0.2 + 0.04 * index, distance=3.0, pose="right_arm_up"), *others]
        depth, poses = render_room(actors, CAMERA, floor=not alone, wall=None if alone else 5.0)
        frames.append(Frame(depth, CAMERA, START + index * PERIOD, OPTICAL))
        joints.append(poses)
    return frames, np.array(joints, np.float32)


def transform(parent, child, stamp, position, rotation=(0, 0, 0, 1)):
    c = classes()
    return c.TransformStamped(
        header=stamped(stamp, parent),
        child_frame_id=child,
        transform=c.Transform(
            translation=c.Vector3(**dict(zip("xyz", map(float, position), strict=True))),
            rotation=c.Quaternion(**dict(zip("xyzw", map(float, rotation), strict=True))),
        ),
    )


def link(parent, child, stamp, matrix):
    return transform(
        parent, child, stamp, matrix[:3, 3], Rotation.from_matrix(matrix[:3, :3]).as_quat()
    )


def tf(*transforms):
    return typestore().types["tf2_msgs/msg/TFMessage"](list(transforms))


def pose(position):
    return classes().Pose(
        position=classes().Point(**dict(zip("xyz", position.tolist(), strict=True)))
    )


def read_back(message, store=None):
    """A message as `outputs.messages` gives it, after a trip through its bytes."""
    store = store or typestore()
    if not isinstance(message, tuple):
        message = message.__msgtype__, store.serialize_cdr(message, message.__msgtype__)
    return store.deserialize_cdr(message[1], message[0])


def built(output, result):
    """The message of an output that writes bytes."""
    return read_back((output.message_type, output.build(result)))


def label_messages(form, stamps, joints, frame_id=OPTICAL, delay=0):
    """Labels (stamps, people, 15, 3) as a source of this form sends them."""
    c, outputs, messages = classes(), Outputs(classes(), BODY), []
    for stamp, people in zip(stamps, joints, strict=True):
        at = stamped(stamp, frame_id)
        known = [(p + 1, j) for p, j in np.argwhere(np.isfinite(people[..., 0])).tolist()]
        if form == "skeletons":
            found = [
                Person(one, np.ones(15), np.zeros((15, 4)), p + 1) for p, one in enumerate(people)
            ]
            result = outputs.advance(stamp, frame_id, None, None, found)
            topic, message = "/forestwalk/skeletons", built(OUTPUTS["skeletons"], result)
        elif form == "poses":
            topic, message = (
                "/poses",
                c.PoseArray(header=at, poses=list(map(pose, people.reshape(-1, 3)))),
            )
        elif form == "markers":
            places = np.full((len(people), 32, 3), np.nan)
            places[:, AZURE_IDS] = people
            markers = [
                c.Marker(header=at, id=100 * (p + 1) + j, type=2, pose=pose(places[p, j]))
                for p, j in np.ndindex(len(people), 32)
            ]
            topic, message = "/body_tracking_data", c.MarkerArray(markers=markers)
        else:
            frames = [
                transform(frame_id, f"{OPENNI[j]}_{p}", stamp, people[p - 1, j]) for p, j in known
            ]
            topic, message = "/tf", tf(*frames)
        messages.append((topic, stamp + delay, message))
    return messages


def labelled_bag(
    path, frames, joints, form="poses", stamps=None, frame_id=OPTICAL, delay=0, more=()
):
    stamps = [frame.stamp_ns for frame in frames] if stamps is None else stamps
    labels = [] if form == "csv" else label_messages(form, stamps, joints, frame_id, delay)
    write_bag(path, [*depth_messages(frames), *labels, *more], compression="STORAGE")
    if form == "csv":
        rows = [
            f"{stamp // 10**9}.{stamp % 10**9:09},{frame_id},{p},{name},{','.join(map(repr, at))}"
            for stamp, people in zip(stamps, joints.tolist(), strict=True)
            for p, person in enumerate(people)
            for name, at in zip(JOINTS, person, strict=True)
        ]
        (path / "labels.csv").write_text("\n".join(["stamp,frame_id,id,joint,x,y,z", *rows]))
    return path
