"""What an output may replace, and what it never may."""

import os

import pytest
from recorded import noise_frames

from forestwalk_ros.core.errors import OutputError
from forestwalk_ros.core.files import atomic_output, check_output
from forestwalk_ros.recordings.bag_writer import write_depth_bag


def bag_at(folder, *extra):
    folder.mkdir(parents=True)
    (folder / "metadata.yaml").write_text("rosbag2_bagfile_information: {}")
    for name in ("take_0.db3", "take_1.db3.zstd", *extra):
        (folder / name).write_text(name)
    return folder


@pytest.mark.parametrize(
    "output",
    [
        "data/ann",
        "data",
        "data/ann/take_0.db3",
        "data/../data/ann",
        "link",
        "link/metadata.yaml",
        "link/../ann",
        "hard.db3",
        "elsewhere.db3",
        "model.npz",
    ],
)
@pytest.mark.parametrize("overwrite", [False, True])
def test_an_output_never_replaces_an_input(tmp_path, output, overwrite):
    bag = bag_at(tmp_path / "data/ann")
    (tmp_path / "link").symlink_to(bag)
    os.link(bag / "take_0.db3", tmp_path / "hard.db3")
    (tmp_path / "elsewhere.db3").touch()
    (bag / "take_2.db3").symlink_to(tmp_path / "elsewhere.db3")
    (tmp_path / "model.npz").touch()
    with pytest.raises(OutputError, match="would replace the input"):
        check_output(tmp_path / output, overwrite, [None, "/tf", bag, tmp_path / "model.npz"])


def test_a_bag_beside_the_input_is_replaced(tmp_path):
    source, output = bag_at(tmp_path / "ann"), bag_at(tmp_path / "ann_2", "take_0.db3-wal")
    check_output(output, True, [source])
    with atomic_output(output, True) as draft:
        draft.write_text("new")
    assert output.read_text() == "new"


def test_a_bag_of_our_own_is_replaced(tmp_path):
    for _ in range(2):
        write_depth_bag(tmp_path / "bag", noise_frames(1), overwrite=True)
    assert sorted(os.listdir(tmp_path / "bag")) == ["bag.mcap", "metadata.yaml"]


@pytest.mark.parametrize("extra", ["notes.txt", ".git", "other.mcap", "other_0.db3", "take_5.db3/"])
def test_a_folder_that_holds_more_than_a_bag_is_kept(tmp_path, extra):
    bag = bag_at(tmp_path / "bag")
    (bag / extra).mkdir() if extra.endswith("/") else (bag / extra).touch()
    with pytest.raises(OutputError, match="not a bag"):
        check_output(bag, True)


def test_another_programs_metadata_does_not_make_a_bag(tmp_path):
    (tmp_path / "metadata.yaml").write_text("title: my thesis")
    with pytest.raises(OutputError, match="not a bag"):
        check_output(tmp_path, True)
