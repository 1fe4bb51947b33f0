"""What the benchmarks share."""

import argparse
import os
import platform
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"
IMAGES = Path(__file__).resolve().parents[1] / "docs/images"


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


def print_table(header, rows):
    cells = [[f"{c:.3f}" if isinstance(c, float) else str(c) for c in row] for row in rows]
    for row in [header, ["---"] * len(header), *cells]:
        print("| " + " | ".join(row) + " |")
    print(flush=True)


def run_parts(description, parts, add_options=lambda add: None):
    """Run the functions that the command line names, or all of them."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    named = {part.__name__: part for part in parts}
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(named)} (default: all)")
    add_options(parser.add_argument)
    args = parser.parse_args()
    if unknown := set(args.parts) - set(named):
        parser.error(f"no part is called {unknown.pop()}")
    for name in args.parts or named:
        print(f"## {name}\n")
        named[name](args)
