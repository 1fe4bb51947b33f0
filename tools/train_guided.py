"""Remake the forests that walk from the networks' rough pose. Run it again to resume."""

import argparse
from pathlib import Path

import numpy as np

from forestwalk_ros.cli.progress import progress_bars
from forestwalk_ros.core.errors import ForestwalkError
from forestwalk_ros.core.files import check_output
from forestwalk_ros.modelfile.archive import write_archive
from forestwalk_ros.modelfile.networks import load_networks
from forestwalk_ros.synthetic.people.bvh import read_motions
from forestwalk_ros.synthetic.people.variety import PoseLibrary
from forestwalk_ros.training.checkpoint import Checkpoint
from forestwalk_ros.training.forests.cascade_training import Boosting
from forestwalk_ros.training.forests.guided import Started, train_guided
from forestwalk_ros.training.networks.cut_outs import CutOuts
from forestwalk_ros.training.networks.rooms import render_rooms
from forestwalk_ros.training.networks.samples import Rooms
from forestwalk_ros.training.networks.starts import real_starts
from forestwalk_ros.training.workers import local_jobs

LEAVES, MEMORY = 352, 8 << 30


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", type=Path, help="a model file with networks")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--motions", type=Path, help="a folder of BVH files")
    parser.add_argument("--samples", type=int, default=320_000, help="people to learn from")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    folder, count, seed = args.output.with_suffix(".work"), args.samples, args.seed
    try:
        check_output(args.output)
        networks, rng = load_networks(args.networks), np.random.default_rng(seed)
        with progress_bars() as progress:
            library = PoseLibrary(read_motions(args.motions, progress)) if args.motions else None
            rooms = Rooms(render_rooms(folder, count // 8, library, seed, progress))
            people = CutOuts.rendered(folder, count // 2, library, seed, progress)
            starts = real_starts(rooms, people, networks, count, rng, progress)
            data = Started.of(starts, MEMORY, seed)
            checkpoint = Checkpoint(folder, seed, [*data.patches, data.places])
            forests = train_guided(
                data, Boosting(LEAVES, seed, local_jobs(0), checkpoint), progress
            )
        notes = {"samples": count, "seed": seed}
        write_archive(args.output, {"notes": notes}, forests.arrays(), overwrite=False)
    except ForestwalkError as error:
        parser.error(str(error))
    print(f"Wrote {args.output}. The pictures and trees in {folder} may be deleted.")


if __name__ == "__main__":
    main()
