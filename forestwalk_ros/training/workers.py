"""Running independent jobs on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from typing import Any

import joblib
import numpy as np

from ..core.errors import SettingError

_DEFAULT_JOBS = 8  # each holds its own training points, so more would only add memory
_PATIENCE = 30  # seconds, for the scheduler to answer and for a first worker to join


def local_jobs(jobs: int) -> int:
    """How many threads to run; 0 asks for the default."""
    return jobs or min(joblib.cpu_count(), _DEFAULT_JOBS)


def run_all(
    tasks: Sequence[Callable[..., Any]], shared: Sequence[np.ndarray], jobs: int, scheduler: str
) -> Generator[Any, None, None]:
    """Each `task(*shared)`, as it finishes. On a cluster, `shared` goes to each worker once."""
    if not scheduler:
        # The kernels release the GIL, so threads share the patches without a copy.
        threads = joblib.Parallel(local_jobs(jobs), "threading", return_as="generator_unordered")
        yield from threads((task, shared, {}) for task in tasks)
        return
    from distributed import Client, KilledWorker, TimeoutError, as_completed

    try:
        client = Client(scheduler, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise SettingError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
            sent = client.scatter(list(shared), broadcast=True)
            for future in as_completed([client.submit(task, *sent, pure=False) for task in tasks]):
                yield future.result()
        except (CancelledError, KilledWorker, TimeoutError, OSError) as error:
            raise SettingError(
                f"the Dask cluster at {scheduler} has no workers, or has lost those that held the "
                f"data ({error!r:.100}). Start them; `train` goes on from its finished trees"
            ) from error
