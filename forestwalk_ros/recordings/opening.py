"""One way in for every kind of recording."""

from ..core.errors import RecordingError
from ..core.files import PathLike
from .clips import Clip
from .frames import SourceOptions
from .image_folder import ImageFolder
from .kinds import IMAGE_SUFFIXES, archive_kind, find_recordings, is_bag_folder, storage_suffix
from .recording import Recording


def open_recording(path: PathLike, options: SourceOptions = SourceOptions()) -> Recording:
    """A bag, a clip or a folder of depth images, ready to be iterated frame by frame."""
    found = find_recordings([path])
    if len(found) > 1:
        names = ", ".join(str(one.relative_to(path)) for one in found[:8])
        raise RecordingError(
            f"{path} holds {len(found)} recordings; name one: {names}{', ...' * (len(found) > 8)}"
        )
    path = found[0]
    if path.is_file() and path.suffix.lower() == ".npz":
        if (kind := archive_kind(path)) != "clip":
            what = "a model" if kind == "model" else "a result of forestwalk run"
            raise RecordingError(f"{path} is {what}, not a recording")
        return Clip(path, options)
    if is_bag_folder(path) if path.is_dir() else storage_suffix(path):
        from .bags import BagRecording  # rosbags takes a while to import

        return BagRecording(path, options)
    if path.name == "metadata.yaml":
        return open_recording(path.parent, options)
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        return ImageFolder(path, options)
    raise RecordingError(
        f"{path} is not a recording: name a bag (its folder, or a .mcap, .db3 or .bag file), "
        "a .npz clip or a folder of PNG, TIFF or .npy images"
    )
