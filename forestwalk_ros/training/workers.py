"""Running independent jobs on this machine's cores, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

import joblib
import numpy as np

from ..core.errors import SettingError

_DEFAULT_JOBS = 8  # each holds its own training points, so more would only add memory
_PATIENCE = 30  # seconds, for the scheduler to answer and for a first worker to join


def local_jobs(jobs: int) -> int:
    """How many threads to run; 0 asks for the default."""
    return jobs or min(joblib.cpu_count(), _DEFAULT_JOBS)


@contextmanager
def workers(jobs: int, scheduler: str, shared: list[np.ndarray]) -> Iterator[joblib.Parallel]:
    """A `Parallel` that yields results as they come. `shared` goes to each worker only once."""
    if not scheduler:
        # The kernels release the GIL, so threads share the patches without a copy.
        yield joblib.Parallel(
            local_jobs(jobs), backend="threading", return_as="generator_unordered"
        )
        return
    from distributed import Client

    try:
        client = Client(scheduler, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise SettingError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError as error:
            raise SettingError(f"the Dask scheduler at {scheduler} has no workers") from error
        with joblib.parallel_config("dask", client=client, scatter=shared):
            yield joblib.Parallel(jobs or -1, batch_size=1, return_as="generator_unordered")
