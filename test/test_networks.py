"""The networks in a model file, and training them."""

import pickle

import numpy as np
import pytest
from frames import QVGA

from forestwalk_ros import PoseEstimator
from forestwalk_ros.core.errors import ModelError
from forestwalk_ros.core.files import bundled
from forestwalk_ros.modelfile.model import Model, load_model
from forestwalk_ros.modelfile.networks import GRAPH, Networks, bundled_networks, load_networks
from forestwalk_ros.synthetic.places.scenes import Actor, render_room

torch = pytest.importorskip("torch")
onnx = pytest.importorskip("onnx")

from forestwalk_ros.training.networks import descent, recipe, samples  # noqa: E402
from forestwalk_ros.training.networks.crops import Crops  # noqa: E402
from forestwalk_ros.training.networks.cut_outs import CutOuts  # noqa: E402
from forestwalk_ros.training.networks.layers import BODY, SCENE, UNet  # noqa: E402
from forestwalk_ros.training.networks.losses import body_loss, scene_loss  # noqa: E402
from forestwalk_ros.training.networks.rooms import render_rooms  # noqa: E402
from forestwalk_ros.training.networks.starts import real_starts  # noqa: E402

torch.set_num_threads(1)
DEPTH = render_room([Actor()], QVGA, seed=0)[0]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("rooms")


@pytest.fixture(scope="module")
def rooms(folder):
    return samples.Rooms(render_rooms(folder, 100, None, 5))


def graph_of(name):
    return onnx.load_from_string(bytes(bundled_networks().arrays[GRAPH + name]))


def saved_with(small_model, path, **graphs):
    """A model file whose networks are the bundled ones, but for `graphs`."""
    arrays = {GRAPH + name: np.frombuffer(graph, np.uint8) for name, graph in graphs.items()}
    networks = bundled_networks()._replace(arrays=bundled_networks().arrays | arrays)
    Model(small_model.skeleton, small_model.walks, networks=networks).save(path)
    return path


def test_a_models_own_networks_are_used_and_kept(small_model, tmp_path):
    assert (
        len(PoseEstimator(saved_with(small_model, tmp_path / "same.npz")).detect(DEPTH, QVGA)) == 1
    )
    blind = UNet(SCENE)
    blind.biases["person"].data[:] = -9
    graph = bytes(recipe.packed("scene", blind, None)[GRAPH + "scene"])
    load_model(saved_with(small_model, tmp_path / "a.npz", scene=graph)).save(tmp_path / "b.npz")
    copy = pickle.loads(pickle.dumps(load_model(tmp_path / "b.npz").networks))
    assert bytes(copy.arrays[GRAPH + "scene"]) == graph
    assert PoseEstimator(tmp_path / "b.npz").detect(DEPTH, QVGA) == []


def test_a_damaged_or_foreign_network_is_named(small_model, tmp_path):
    body, scene = (graph_of(name).SerializeToString() for name in ("body", "scene"))
    swapped = graph_of("body")
    heat, mask = (next(n for n in swapped.graph.node if n.output == [o]) for o in ("heat", "mask"))
    heat.output[0], mask.output[0] = "mask", "heat"
    cases = {
        "cannot be loaded": body[: len(body) // 2],
        "not one of ours": scene,
        "its mask is not": swapped.SerializeToString(),
    }
    for number, (cause, graph) in enumerate(cases.items()):
        with pytest.raises(ModelError, match=f"{number}.npz is damaged.*{cause}"):
            load_model(saved_with(small_model, tmp_path / f"{number}.npz", body=graph))
    with pytest.raises(ModelError, match="no forests"):
        load_model(bundled("models/networks.npz"))


def test_a_network_reads_no_other_file(small_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(graph_of("body"), "graph.onnx", save_as_external_data=True, location="weights.bin")
    path = saved_with(small_model, tmp_path / "m.npz", body=(tmp_path / "graph.onnx").read_bytes())
    with pytest.raises(ModelError, match="refers to another file"):
        load_model(path)


@pytest.mark.parametrize("name", ["scene", "body"])
def test_no_sum_of_two_products_saturates_without_8_bit_dot_products(name):
    tensors = map(onnx.numpy_helper.to_array, graph_of(name).graph.initializer)
    largest = max(np.abs(one.astype(int)).max() for one in tensors if one.dtype == np.int8)
    assert 2**14 < 2 * 255 * largest < 2**15


def test_the_bundled_graphs_are_their_float_weights_in_eight_bits(rooms):
    networks, rng = load_networks(bundled("models/networks.npz")), np.random.default_rng(0)
    crops = Crops(rooms).batch(24, rng)["image"]
    for name, layers, images, output in (
        ("scene", SCENE, samples.scene_batch(rooms, 12, rng)["image"], "person"),
        ("body", BODY, crops, "verdict"),
    ):
        net = UNet(layers).load(networks.weights(name)).eval()
        expected = net(torch.from_numpy(images))[output].permute(0, 2, 3, 1).detach().numpy()
        graph = recipe.packed(name, net, None)
        in_floats = Networks.from_arrays(networks.arrays | graph)._asdict()[name](images)[0]
        in_bytes = networks._asdict()[name](images)[0]
        np.testing.assert_allclose(in_floats, expected, atol=1e-3)
        assert np.abs(in_bytes - expected)[np.abs(expected) < 5].mean() < 0.25


def test_both_networks_learn_what_holds_in_other_rooms(rooms, folder, monkeypatch):
    monkeypatch.setattr(descent, "BATCH", 8)
    others = samples.Rooms(render_rooms(folder, 40, None, 6))
    for layers, batches, loss in (
        (SCENE, lambda some: lambda size, rng: samples.scene_batch(some, size, rng), scene_loss),
        (BODY, lambda some: Crops(some).batch, body_loss),
    ):
        torch.manual_seed(0)
        net, batch = UNet(layers), batches(others)(32, np.random.default_rng(0))
        truth = {key: torch.from_numpy(value) for key, value in batch.items()}
        before = sum(loss(net(truth["image"]), truth).values())
        descent.descend(net, batches(rooms), loss, 8 * 60, 0, folder / f"{len(layers)}.pt")
        assert sum(loss(net(truth["image"]), truth).values()) < 0.7 * before


def test_training_goes_on_from_the_bundled_weights_and_resumes_exactly(rooms, folder, monkeypatch):
    monkeypatch.setattr(descent, "BATCH", 8)
    monkeypatch.setattr(descent, "_SAVE_EVERY", 2)
    monkeypatch.setattr(recipe, "_CALIBRATION", 16)
    short, start = recipe.Recipe(100, 20, 16, 32, 5), load_networks(bundled("models/networks.npz"))
    whole = recipe.train_networks(folder, short, None, start)
    model = load_model()
    assert (
        len(PoseEstimator(Model(model.skeleton, model.walks, networks=whole)).detect(DEPTH, QVGA))
        == 1
    )
    for path in folder.glob("body-*.pt"):
        path.unlink()
    told = []

    def interrupt(stage, done, total):
        told.append((stage, done))
        if len(told) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        recipe.train_networks(folder, short, None, start, interrupt)
    resumed = recipe.train_networks(folder, short, None, start, interrupt)
    assert told == [("training body", done) for done in (1, 2, 3, 3, 4)]
    assert all((resumed.arrays[key] == value).all() for key, value in whole.arrays.items())
    assert (whole.weights("body")["kernels.b"] != start.weights("body")["kernels.b"]).any()


def test_cut_out_people_show_their_joints_where_the_labels_are(rooms, folder):
    people, rng = CutOuts.rendered(folder, 20, None, 5), np.random.default_rng(0)
    batch = Crops(rooms, cut_outs=people).batch(64, rng)
    assert batch["seen"][batch["person"] > 0].mean() > 0.6
    starts = list(real_starts(rooms, people, bundled_networks(), 30, rng))
    gaps = np.array([np.linalg.norm(rough.joints - truth, axis=1) for _, truth, rough in starts])
    assert len(gaps) == 60 and np.median(gaps) < 5
    assert gaps[1::2].mean() == pytest.approx(gaps[::2].mean())  # the same in a mirror
