"""Remake the forests that find people, from synthetic rooms alone. Run it again to resume."""

import argparse
from pathlib import Path

from forestwalk_ros.cli.progress import progress_bars
from forestwalk_ros.core.files import check_output
from forestwalk_ros.modelfile.people_forests import load_people_forests
from forestwalk_ros.synthetic.people.bvh import read_motions
from forestwalk_ros.synthetic.people.variety import PoseLibrary
from forestwalk_ros.training.forests.judges import find_candidates, train_judges
from forestwalk_ros.training.forests.point_forests import train_point_forests
from forestwalk_ros.training.forests.room_data import render_rooms


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--motions", type=Path, help="a folder of BVH files")
    parser.add_argument("--rooms", type=int, default=34_000, help="for each of the two stages")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    check_output(args.output)
    first_stage = Path(f"{args.output}.partial-{args.rooms}-{args.seed}")
    with progress_bars() as progress:
        library = PoseLibrary(read_motions(args.motions, progress)) if args.motions else None
        if not first_stage.exists():
            rooms = render_rooms(args.rooms, library, 2 * args.seed + 1, progress)
            train_point_forests(rooms, args.seed, progress).save(first_stage)
            del rooms
        rooms = render_rooms(args.rooms, library, 2 * args.seed + 2, progress, mirrored=True)
        first = load_people_forests(first_stage)
        found = find_candidates(rooms, first, progress)
        train_judges(rooms, found, first, args.seed, progress).save(args.output)
    first_stage.unlink()


if __name__ == "__main__":
    main()
