"""Growing many trees side by side, so that an interrupted run can go on."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing

import numpy as np

from ...forest.tree import Tree
from ..checkpoint import Checkpoint
from ..workers import run_all


def grow_all(
    tasks: Mapping[tuple, Callable[..., tuple[tuple, Tree]]],
    shared: Sequence[np.ndarray],
    checkpoint: Checkpoint,
    progress: Callable[[int, int], object],
    jobs: int,
    scheduler: str = "",
) -> dict[tuple, Tree]:
    """Each task's tree, from the checkpoint or else from the task, which returns its name too."""
    grown = {name: tree for name in tasks for tree in checkpoint.load(name)}
    missing = [task for name, task in tasks.items() if name not in grown]
    progress(len(grown), len(tasks))
    with closing(run_all(missing, shared, jobs, scheduler)) as finished:
        for name, tree in finished:
            checkpoint.save(name, [tree])
            grown[name] = tree
            progress(len(grown), len(tasks))
    return grown
