"""fusion_node over real DDS, with this process in the place of the pose_nodes."""

import itertools
import json

import numpy as np
import pytest
from live import LATCHED, PATIENCE, Rig, positions

from forestwalk_ros import Person
from forestwalk_ros.core import rig as rigs
from forestwalk_ros.core.rigid import moved_plane, moved_points
from forestwalk_ros.core.skeleton import BODY, load_skeleton
from forestwalk_ros.messages.cdr import Stamped
from forestwalk_ros.messages.outputs import OUTPUTS, description
from forestwalk_ros.messages.people_cloud import people_message, read_people
from forestwalk_ros.messages.skeleton_cloud import cloud_message, cloud_rows, read_cloud
from forestwalk_ros.messages.transforms import TransformBuffer, stamp_nanoseconds
from forestwalk_ros.ros.fusion_node import PARAMETERS
from forestwalk_ros.ros.launch_plan import parameter_defaults
from forestwalk_ros.ros.live_classes import CLASSES
from forestwalk_ros.synthetic.places.studio import Studio, ring, stroll

TFMessage = pytest.importorskip("tf2_msgs.msg", reason="no tf2_msgs").TFMessage

OK, WARN, ERROR = range(3)
POSES = dict(zip(("left", "right", "top"), (station.pose for station in ring(3)), strict=True))
TRUTH = Studio([], [stroll([(x, 0), (x, 1)]) for x in (1.2, -0.4)], furniture=0).joints(0)


class Site(Rig):
    """`cameras` maps each name to the topic that it publishes."""

    name = "forestwalk_fusion"

    def __init__(self, folder, cameras, **parameters):
        placed = [rigs.RigCamera(n, "", n, POSES[n]) for n in POSES]
        (file := folder / "cameras.yaml").write_text(rigs.rig_text(rigs.Rig("cell", placed)))
        super().__init__(folder, {"cameras_file": file} | parameters, executable="fusion_node")
        self.sources = {}
        self.ready()
        for name, topic in cameras.items():
            self.start(name, topic)

    def start(self, name, topic):
        publisher = self.node.create_publisher(
            CLASSES.PointCloud2, f"{name}/forestwalk/{topic}", 10
        )
        self.sources[name] = publisher
        self.wait(publisher.get_subscription_count)

    def send(self, name, frame=None, late=0.0, shift=0.0, who=(0, 1)):
        """The camera's view at the present stamp. Its ids are not those of another camera."""
        to_optical, publisher = np.linalg.inv(POSES[name]), self.sources[name]
        floor, turns = moved_plane(np.eye(4)[2], to_optical), np.tile((0, 0, 0, 1.0), (15, 1))
        views = moved_points(TRUTH + np.array([shift, 0, 0]), to_optical)
        people = [
            Person(views[k], np.full(15, 0.9), turns, len(name) - k, score=0.8, floor=floor)
            for k in who
        ]
        stamped = Stamped(self.stamp - round(late * 1e9), frame or name)
        if publisher.topic_name.endswith("people"):
            publisher.publish(people_message(stamped, people, 15, None))
        else:
            publisher.publish(cloud_message(stamped, cloud_rows(people, 15)))

    def stream(self, condition, **cameras):
        """Send frames, each camera with these arguments of `send`, until the condition holds."""
        self.statuses.clear()
        self.inbox.clear()
        for _ in range(30 * PATIENCE):
            self.header()
            for name, manner in cameras.items():
                self.send(name, **manner)
            if self.peer.wait(condition, 1 / 30):
                return
        pytest.fail(f"waited in vain; last {self.statuses[-1:]}; the node's log:\n{self.log}")

    def until_it_says(self, level, text, **cameras):
        def found():
            return [s for s in self.statuses if s.level == level and text in s.message]

        self.stream(found, **cameras)
        return found()[0]

    def people(self, **cameras):
        """The fused skeletons, a few frames into a stream."""
        self.stream(lambda: len(self.inbox["skeletons"]) >= 6, **cameras)
        return read_cloud(self.inbox["skeletons"][-1])


def test_three_cameras_give_one_set_of_people_whatever_befalls_one_of_them(tmp_path):
    with Site(tmp_path, {"left": "people", "right": "skeletons", "top": "people"}) as site:
        sound = {"left": {}, "right": {"late": 0.05}, "top": {"who": [1]}}
        site.subscribe(CLASSES.PointCloud2, "forestwalk_fusion/people", "people")
        status = site.until_it_says(OK, "", **sound)
        assert "2 people" in status.values["camera right"] and status.values["people"] == "2"
        people = site.people(**sound)
        assert np.abs(positions(people) - TRUTH[::-1]).max() < 0.03  # the nearest first
        headers = [cloud.header for cloud in site.inbox["skeletons"]]
        assert {one.frame_id for one in headers} == {"cell"}
        stamps = [stamp_nanoseconds(one.stamp) for one in headers]
        assert all(a <= b <= site.stamp for a, b in itertools.pairwise(stamps))
        person = read_people(site.inbox["people"][-1])[0]
        assert person.posture == "standing" and np.allclose(person.floor, (0, 0, 1, 0), atol=1e-4)

        topics = site.node.get_publisher_names_and_types_by_node(
            "forestwalk_fusion", site.namespace
        )
        published = {topic.rpartition("/")[2] for topic, _ in topics}
        assert published >= {"joints", "markers", "skeleton_description"}
        assert not any(OUTPUTS[name].needs_image for name in published & set(OUTPUTS))
        site.subscribe(TFMessage, "/tf_static", "tf_static", LATCHED)
        site.wait(lambda: site.inbox["tf_static"])
        (tf := TransformBuffer()).add(site.inbox["tf_static"][0], static=True)
        assert np.allclose(tf.lookup("cell", "top", 0), POSES["top"], atol=1e-5)

        site.node.destroy_publisher(site.sources["left"])
        rest = {"right": {"frame": "lost"}, "top": {}}
        status = site.until_it_says(WARN, "left is silent: nobody publishes", **rest)
        assert "right is left out: no transform from 'lost' to 'cell'" in status.message
        assert "top" not in status.message and "left is silent" in site.log
        assert {cloud.height for cloud in site.inbox["skeletons"][2:]} == {2}

        site.start("left", "people")
        status = site.until_it_says(WARN, "top disagrees", **sound | {"top": {"shift": 0.3}})
        assert "left" not in status.message and "right" not in status.message
        site.until_it_says(WARN, "right is left out: its stamps", left={}, right={"late": 60})
        site.until_it_says(WARN, "right is -0.5 s from the others", left={}, right={"late": 0.5})
        assert (site.people(**sound)["id"] == people["id"]).all()

        assert site.set(target_frame="left").successful and not site.set(max_rate=0).successful
        expected = moved_points(TRUTH[1], np.linalg.inv(POSES["left"]))
        assert np.abs(positions(site.people(left={}))[0] - expected).max() < 0.05
        site.stamp -= 50 * 10**9  # the bag starts again
        site.stream(lambda: site.stamp in map(_stamp, site.inbox["skeletons"]), left={}, top={})


def test_cameras_are_found_by_themselves_and_one_with_other_data_is_left_out(tmp_path):
    with Site(tmp_path, {}, cameras_file="", fixed_frame="left") as site:
        site.until_it_says(ERROR, "there is no pose_node under")
        site.start("left", "people")
        site.start("top", "skeletons")
        topic = "top/forestwalk/skeleton_description"
        describe = site.node.create_publisher(CLASSES.String, topic, LATCHED)
        describe.publish(description(CLASSES, load_skeleton("hand")))
        site.until_it_says(WARN, "top is left out: its model has another skeleton", left={}, top={})
        assert len(site.people(left={}, top={})) == 2
        site.subscribe(CLASSES.String, "forestwalk_fusion/skeleton_description", "text", LATCHED)
        site.wait(lambda: site.inbox["text"])
        assert json.loads(site.inbox["text"][0].data) == BODY.to_dict()
        site.sources["left"].publish(CLASSES.PointCloud2())
        site.wait(lambda: "left is left out: " in site.log)
        assert "internal error" not in site.log


def test_the_bundled_file_has_every_parameter_at_its_default():
    defaults = {spec.name: spec.default for spec in PARAMETERS} | {"use_sim_time": False}
    assert parameter_defaults("fusion_node") == defaults | {"cameras": [""]}


def _stamp(message):
    return stamp_nanoseconds(message.header.stamp)
