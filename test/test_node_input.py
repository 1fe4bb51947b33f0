"""What pose_node makes of every kind of input, over real DDS."""

import re
import signal
from array import array
from dataclasses import replace

import encoders
import numpy as np
import pytest
from live import BEST_EFFORT, CAMERA, CLASSES, FRAME, LATCHED, RELIABLE, Rig, positions, scene
from rclpy.utilities import get_rmw_implementation_identifier
from sensor_msgs.msg import CompressedImage, PointCloud2, PointField, RegionOfInterest

from forestwalk_ros import JOINTS, Camera, PoseEstimator, Tracker
from forestwalk_ros.ros.launch_plan import FRAME_PATTERN
from forestwalk_ros.ros.spinning import PASSES_MESSAGE_INFO
from forestwalk_ros.synthetic.places.scenes import Actor

OK, WARN, ERROR = range(3)


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("node")) as rig:
        yield rig.ready()


@pytest.fixture
def rig(node):
    return node.plug().calibrate()


def expected(depth, camera=CAMERA):
    return np.array([person.joints for person in Tracker(PoseEstimator()).update(depth, camera, 0)])


def error(people, truth):
    assert len(people) == 1
    return np.linalg.norm(positions(people)[0] - truth[0], axis=1).mean()


def compressed(rig, encoded):
    return CompressedImage(header=rig.header(), **vars(encoded))


def test_every_encoding_and_layout_gives_the_same_person(rig):
    depth, _ = scene()
    padded = np.full((240, 352), 1500, np.uint16)
    padded[:, :320] = depth
    messages = [
        rig.image(depth),
        rig.image(depth, encoding="mono16"),
        rig.image(depth / np.float32(1000)),
        rig.image(depth.byteswap(), is_bigendian=1),
        rig.image((depth / np.float32(1000)).byteswap(), is_bigendian=1),
        rig.image(padded, width=320),
    ]
    truth = expected(depth)
    assert len(truth) == 1
    for message in messages:
        np.testing.assert_array_equal(positions(rig.ask_afresh(message)), truth)


def test_nan_infinities_and_saturation_are_no_reading(rig):
    depth, joints = scene()
    metres = depth / np.float32(1000)
    random = np.random.default_rng(0)
    holes = random.random(depth.shape) < 0.02
    metres[holes] = random.choice([np.nan, np.inf, -np.inf, 0.0], holes.sum())
    belly = JOINTS.index("belly")
    column, row = CAMERA.project(joints[0, belly]).astype(int)
    metres[row - 2 : row + 3, column - 2 : column + 3] = np.nan
    (found,) = positions(rig.ask_afresh(metres))
    assert np.linalg.norm(found[belly] - expected(depth)[0, belly]) < 0.05
    assert found[:, 2].min() > 2
    saturated = np.where(np.isfinite(metres) & (metres > 0), depth, 65535).astype(np.uint16)
    np.testing.assert_array_equal(positions(rig.ask_afresh(saturated))[0], found)


def test_compressed_transports_are_found_by_the_publishers_type(node):
    node.plug(kind=CompressedImage).calibrate()
    depth, _ = scene()
    for encoded in [
        encoders.compressed_depth(depth, format_name="16UC1; compressedDepth"),
        encoders.compressed_depth(depth, "png"),
        encoders.compressed_depth(depth, "rvl"),
        encoders.compressed("16UC1; png compressed ", encoders.picture(depth)),
        encoders.zstd(encoders.raw(depth, "16UC1")),
    ]:
        people = node.ask_afresh(compressed(node, encoded))
        np.testing.assert_array_equal(positions(people), expected(depth))
    inverse = encoders.compressed_depth(depth / np.float32(1000))
    assert error(node.ask_afresh(compressed(node, inverse)), expected(depth)) < 0.02

    jpeg = encoders.picture((depth // 32).astype(np.uint8), "JPEG")
    for name, data, reason in [
        ("16UC1; compressedDepth lzma", bytes(40), "'lzma' is unknown"),
        ("16UC1; jpeg compressed ", jpeg, "the depth values are lost"),
    ]:
        node.images.publish(compressed(node, encoders.compressed(name, data)))
        node.wait(lambda reason=reason: reason in node.log)


def test_each_bad_message_is_named_once_and_the_next_good_one_is_answered(rig):
    depth, _ = scene()
    faults = {
        "holds 1000 bytes, but 240 rows of 640 take 153600": {"data": array("B", bytes(1000))},
        "the image is empty (0x0)": {"width": 0, "height": 0, "data": array("B")},
        "the encoding 'rgb8' is not depth": {"encoding": "rgb8"},
        "step is 100 bytes": {"step": 100},
        "is 160x240, but the camera is calibrated for 320x240": {"width": 160},
        "8000x6000, over the size limit": {"width": 8000, "height": 6000, "step": 16000},
    }
    before = int(rig.status().values["rejected"])
    for _ in range(5):
        for fields in faults.values():
            rig.images.publish(rig.image(depth, **fields))
            rig.peer.idle(0.02)
            assert len(rig.ask(depth)) == 1
    assert int(rig.status().values["rejected"]) - before == 30
    assert [rig.log.count(text) for text in faults] == [1] * len(faults)


def test_only_unusable_images_are_an_error_with_its_reason(rig):
    rig.images.publish(rig.image(scene()[0], encoding="bgr8"))
    status = rig.status(lambda status: status.level == ERROR and "encoding" in status.message)
    assert "'bgr8' is not depth; use a topic of 16UC1" in status.message


@pytest.mark.parametrize("value", [0.0, float("nan")])
def test_an_invalid_calibration_is_refused_until_a_valid_one_comes(rig, value):
    rig.calibrate(k=[value] * 9, p=[value] * 12)
    rig.inbox["skeletons"].clear()
    rig.images.publish(rig.image(scene()[0]))
    status = rig.status(lambda status: f"focal length of {value:g}" in status.message)
    assert "calibrate the camera" in status.message
    assert "focal length" in rig.log
    assert not rig.inbox["skeletons"]
    assert len(rig.calibrate().ask(scene()[0])) == 1


def test_a_change_of_resolution_is_followed_whichever_message_comes_first(rig):
    large = Camera(640, 480, 525, 525, 319.5, 239.5)
    depth, joints = scene(camera=large)
    assert error(rig.calibrate(large).ask(depth), joints) < 0.1
    rig.images.publish(rig.image(scene()[0]))
    rig.peer.idle(0.05)
    rig.calibrate()
    assert rig.answer("skeletons", rig.stamp).height == 1


def test_binning_a_region_of_interest_and_oblong_pixels(rig):
    sensor = Camera(1280, 960, 1050, 1050, 639.5, 479.5)
    region = RegionOfInterest(x_offset=160, y_offset=40, width=960, height=900)
    rig.calibrate(sensor, binning_x=4, binning_y=3, roi=region)
    camera = Camera(240, 300, 1050 / 4, 1050 / 3, (639.5 - 160) / 4, (479.5 - 40) / 3)
    depth, joints = scene(camera=camera)
    people = rig.ask_afresh(depth)
    np.testing.assert_array_equal(positions(people), expected(depth, camera))
    assert error(people, joints) < 0.1


def test_lens_distortion_is_honoured_and_an_unknown_model_refused(rig):
    actor = Actor(x=1.1)
    straight = error(rig.ask_afresh(scene(actor)[0]), scene(actor)[1])
    for lens in (
        replace(CAMERA, distortion=(0.55, -0.02, 0, 0, 0, 0.89, 0.1, -0.01)),
        replace(CAMERA, distortion=(-0.1, 0.01, 0, 0), lens_model="equidistant"),
    ):
        depth, joints = scene(actor, camera=lens)
        assert error(rig.calibrate(lens).ask_afresh(depth), joints) < straight + 0.02
    rig.calibrate(lens, distortion_model="double_sphere")
    rig.images.publish(rig.image(depth))
    rig.wait(lambda: "'double_sphere' is not supported" in rig.log)


def test_a_change_of_k_alone_is_followed_and_p_stands_in_for_an_empty_one(rig):
    depth, _ = scene()
    longer = replace(CAMERA, fx=280, fy=280)
    for k, camera in [(longer.matrix, longer), (np.zeros(9), CAMERA)]:
        people = rig.calibrate(k=k.ravel()).ask_afresh(depth)
        np.testing.assert_array_equal(positions(people), expected(depth, camera))
    rig.calibrate(k=CAMERA.matrix.T.ravel()).images.publish(rig.image(depth))
    # The first report is a warning if it also covers the frames that were answered.
    assert "transposed" in rig.status(lambda status: status.level == ERROR).message


def test_radial_depth_gives_the_joints_of_true_depth(rig):
    depth, _ = scene(Actor(x=1.1, distance=2.8))
    ranges = (depth * np.linalg.norm(CAMERA.pixel_rays(), axis=-1)).round().astype(np.uint16)
    assert error(rig.ask_afresh(ranges), expected(depth)) > 0.15
    assert rig.set(radial=True).successful
    people = rig.ask_afresh(ranges)
    assert rig.set(radial=False).successful
    assert error(people, expected(depth)) < 0.03


def test_an_organised_cloud_needs_no_camera_info(node):
    def cloud(points):
        fields = vars(encoders.cloud(points))
        fields["fields"] = [PointField(**vars(field)) for field in fields["fields"]]
        return PointCloud2(header=node.header(), **fields)

    node.plug(kind=PointCloud2).calibrate(k=[0.0] * 9, p=[0.0] * 12)
    depth, _ = scene()
    points = CAMERA.pixel_rays() * depth[..., None] / 1000
    first = node.ask_afresh(cloud(points))
    np.testing.assert_array_equal(positions(first), expected(depth))
    assert node.ask(cloud(points))["id"][0, 0] == first["id"][0, 0]
    x_forward = points[..., [2, 0, 1]] * (1, -1, -1)
    for refused, reason in [(points.reshape(1, -1, 3), "unorganised"), (x_forward, "x forward")]:
        node.images.publish(cloud(refused))
        node.wait(lambda reason=reason: reason in node.log)
    assert node.set(optical_frame="eye").successful
    people = node.ask_afresh(cloud(x_forward))
    assert node.set(optical_frame="").successful
    np.testing.assert_array_equal(positions(people), expected(depth))
    assert node.inbox["skeletons"][-1].header.frame_id == "eye"


@pytest.mark.parametrize(
    ("camera", "roll", "spoil", "cause"),
    [
        (CAMERA, 0, np.float32, "unit is probably wrong.*depth_scale"),
        (CAMERA, 0, lambda depth: depth * 5, "unit is probably wrong.*depth_scale"),
        (CAMERA, 90, np.array, "on its side.*roll to 90"),
        (Camera(320, 240, 138.5, 138.5, 80, 60), 0, np.array, "calibration is suspect"),
    ],
)
def test_a_wrong_set_up_is_named_for_as_long_as_it_lasts(rig, camera, roll, spoil, cause):
    rig.calibrate(camera).ask_afresh(spoil(scene(camera=replace(CAMERA, roll=roll))[0]))
    status = rig.status(lambda status: re.search(cause, status.message))
    assert status.level == WARN and re.search(cause, rig.log)
    assert rig.status().level != OK
    rig.calibrate().ask_afresh(scene()[0])
    rig.status(lambda status: status.level == OK)


@pytest.mark.parametrize("roll", [90, -90, 180])
def test_a_rolled_camera_gives_joints_in_its_own_frame(rig, roll):
    upright = error(rig.ask_afresh(scene()[0]), scene()[1])
    depth, joints = scene(camera=replace(CAMERA, roll=roll))
    assert rig.set(roll=roll).successful
    people = rig.ask_afresh(depth)
    assert rig.set(roll=0.0).successful
    assert error(people, joints) < upright + 0.02


def test_qos_follows_a_driver_that_restarts_with_another(node):
    for qos, name in [(BEST_EFFORT, "best_effort"), (RELIABLE, "reliable")]:
        assert len(node.plug(qos).calibrate().ask(scene()[0])) == 1
        assert node.status().values["reliability"] == name
    assert "incompatible" not in node.log


def test_an_overridden_qos_that_cannot_match_is_named(node):
    node.plug(BEST_EFFORT)
    assert node.set(reliability="reliable").successful
    status = node.status(lambda status: "best effort; set reliability" in status.message)
    assert node.set(reliability="auto").successful
    assert status.level == ERROR


def test_in_a_burst_the_newest_wins_and_the_rest_are_counted(rig):
    before = rig.status().values
    depth, _ = scene()
    rig.ask(depth)
    rig.process.send_signal(signal.SIGSTOP)
    try:
        for _ in range(4):
            rig.images.publish(rig.image(depth))
    finally:
        rig.process.send_signal(signal.SIGCONT)
    for _ in range(60):
        rig.images.publish(rig.image(depth))
    rig.answer("skeletons", rig.stamp)
    answered = len(rig.inbox["skeletons"])
    assert answered < 65
    rig.status()
    after = rig.status().values
    new = {key: int(after[key]) - int(before[key]) for key in ("received", "answered", "dropped")}
    assert new["answered"] == answered < new["received"]
    # What overflowed DDS's own queue shows only in sequence numbers, which not every DDS gives.
    is_numbered = "fastrtps" in get_rmw_implementation_identifier() and PASSES_MESSAGE_INFO
    assert (65 if is_numbered else new["received"]) <= answered + new["dropped"] <= 65


def test_max_rate_skips_frames(rig):
    assert rig.set(max_rate=0.01).successful
    before = int(rig.status().values["skipped"])
    rig.ask(scene()[0])
    for _ in range(3):
        rig.images.publish(rig.image(scene()[0]))
    rig.status(lambda status: int(status.values["skipped"]) == before + 3)
    assert len(rig.inbox["skeletons"]) == 1
    assert rig.set(max_rate=0).successful


def test_depth_in_another_unit_is_mended_by_depth_scale(rig):
    depth, _ = scene()
    millimetres_as_float = depth.astype(np.float32)
    assert len(rig.ask_afresh(millimetres_as_float)) == 0
    assert rig.set(depth_scale=0.001).successful
    people = rig.ask_afresh(millimetres_as_float)
    assert rig.set(depth_scale=0).successful
    np.testing.assert_array_equal(positions(people), expected(depth))


def test_a_silent_topic_is_named_with_the_topics_that_are_there(node):
    node.unplug()
    other = node.node.create_publisher(CLASSES.Image, "elsewhere/depth", 1)
    status = node.status(lambda status: other.topic_name in status.message)
    node.node.destroy_publisher(other)
    assert status.level == ERROR
    assert f"no images on {node.namespace}/camera/depth/image_raw: nobody" in status.message
    assert "remap depth/image" in node.log


def test_info_latched_before_the_start_serves_every_image(tmp_path):
    parameters = {"image_transport": "compressedDepth", "optical_frame": "the_optical_frame"}
    with Rig(tmp_path, parameters) as rig:
        rig.infos = rig.node.create_publisher(
            CLASSES.CameraInfo, "camera/depth/camera_info", LATCHED
        )
        rig.calibrate()
        assert "ready" not in rig.log
        topic = "camera/depth/image_raw/compressedDepth"
        rig.images = rig.node.create_publisher(CompressedImage, topic, RELIABLE)
        rig.ready().wait(rig.images.get_subscription_count)
        encoded = encoders.compressed_depth(scene()[0])
        for _ in range(30):
            assert len(rig.ask(compressed(rig, encoded))) == 1
        assert rig.inbox["skeletons"][-1].header.frame_id == "the_optical_frame" != FRAME
        assert re.findall(FRAME_PATTERN, rig.log) == ["the_optical_frame"]


def test_missing_info_is_named_and_late_info_on_a_remapped_topic_is_used(tmp_path):
    with Rig(tmp_path, remappings={"camera_info": "camera/depth/calibration"}) as rig:
        rig.ready().plug(info="calibration")
        rig.images.publish(rig.image(scene()[0]))
        status = rig.status(lambda status: "no camera info" in status.message)
        assert status.level == ERROR
        assert f"{rig.namespace}/camera/depth/calibration" in status.message
        assert status.message in rig.log
        assert len(rig.calibrate().ask(scene()[0])) == 1
