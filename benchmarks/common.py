"""What the benchmarks share."""

import os
import platform
import time
from pathlib import Path

import numpy as np

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pin_to_one_core():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def machine():
    import numba

    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.machine()
    return f"{processor}, Python {platform.python_version()}, numba {numba.__version__}"


def side_by_side(jobs, inputs, rounds=5):
    """Median microseconds per input of each named job. Jobs take turns, so drift hits all alike."""
    times = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            began = time.perf_counter()
            for one in inputs:
                job(one)
            times[name].append((time.perf_counter() - began) / len(inputs) * 1e6)
    return {name: float(np.median(taken[1:])) for name, taken in times.items()}


def print_table(header, rows):
    cells = [[f"{c:.3f}" if isinstance(c, float) else str(c) for c in row] for row in rows]
    for row in [header, ["---"] * len(header), *cells]:
        print("| " + " | ".join(row) + " |")
    print(flush=True)
