"""People alone, as `locate` and masks give them. One takes a tenth of a room's time and memory,
and shows the whole body, so most of the pose is learned from these."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core.camera import Camera
from ...core.files import atomic_output
from ...core.progress import Progress, silent
from ...core.skeleton import JOINTS
from ...detection.grid import FOCAL, grid_for
from ...synthetic.people.stances import varied_poses
from ...synthetic.people.variety import PoseLibrary
from ...synthetic.shots import body_shots
from .rooms import METRES, PER_CAMERA, depth_codes, render_shards

_CUT_OUT = np.dtype(
    [
        ("box", np.int32, 4),  # top, left, rows and columns of the cells that are stored
        ("size", np.int32, 2),  # the rows and columns that are in view
        ("corner", np.float64, 2),  # the first cell's ray
        ("joints", np.float32, (len(JOINTS), 3)),
    ]
)


class CutOuts:
    """Shards of cut-out people, each kept as the box around them."""

    def __init__(self, paths: Sequence[Path]) -> None:
        shards = [dict(np.load(path)) for path in paths]
        self._records, self._codes = (
            np.concatenate([shard[key] for shard in shards]) for key in ("records", "codes")
        )
        self._ends = np.cumsum(self._records["box"][:, 2:].prod(axis=1))
        self.count = len(self._records)

    @classmethod
    def rendered(
        cls,
        folder: Path,
        count: int,
        library: PoseLibrary | None,
        seed: int,
        progress: Progress = silent,
    ) -> "CutOuts":
        """From the files in `folder`. Missing ones are rendered first."""
        return cls(render_shards(folder / "people.npz", _write, count, library, seed, progress))

    def __getitem__(self, number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The grid's float32 metres, its first cell's ray, and the joints."""
        record, end = self._records[number], self._ends[number]
        top, left, rows, columns = record["box"].tolist()
        metres = np.zeros(record["size"], np.float32)
        codes = self._codes[end - rows * columns : end].reshape(rows, columns)
        metres[top : top + rows, left : left + columns] = METRES.take(codes)
        return metres, record["corner"], record["joints"]


def _write(path: Path, count: int, library: PoseLibrary | None, rng: np.random.Generator) -> None:
    records, codes = np.zeros(count, _CUT_OUT), []
    for start in range(0, count, PER_CAMERA):
        batch, focal = records[start : start + PER_CAMERA], rng.uniform(FOCAL, 320)
        camera = Camera(320, 240, focal, focal, 159.5, 119.5)
        poses = library.draw(rng, len(batch)) if library else varied_poses(rng, len(batch))
        grid = grid_for(camera, camera.up)
        for record, shot in zip(batch, body_shots(rng, poses, camera), strict=True):
            cells = grid.sample_depth(shot.depth)
            rows, columns = (np.flatnonzero(cells.any(axis)) for axis in (1, 0))
            box = cells[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            codes.append(depth_codes(box).ravel())
            record["box"], record["size"] = (rows[0], columns[0], *box.shape), cells.shape
            record["corner"], record["joints"] = grid.corner, shot.joints
    with atomic_output(path) as draft:
        np.savez(draft, records=records, codes=np.concatenate(codes))
