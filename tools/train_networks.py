"""Remake the networks that find people, from synthetic rooms alone. Run it again to resume."""

import argparse
from dataclasses import asdict
from pathlib import Path

from forestwalk_ros.cli.options import add_options, given
from forestwalk_ros.cli.progress import progress_bars
from forestwalk_ros.core.errors import ForestwalkError
from forestwalk_ros.core.files import check_output
from forestwalk_ros.core.settings import declared
from forestwalk_ros.modelfile.networks import load_networks
from forestwalk_ros.synthetic.people.bvh import read_motions
from forestwalk_ros.synthetic.people.variety import PoseLibrary
from forestwalk_ros.training.networks.recipe import Recipe, train_networks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--motions", type=Path, help="a folder of BVH files")
    parser.add_argument("--start", type=Path, help="go on from the networks in this model file")
    add_options(parser, declared(Recipe))
    args = parser.parse_args()
    try:
        check_output(args.output)
        recipe, start = Recipe(**given(args, Recipe)), args.start and load_networks(args.start)
        with progress_bars() as progress:
            library = PoseLibrary(read_motions(args.motions, progress)) if args.motions else None
            folder = args.output.with_suffix(".work")
            networks = train_networks(folder, recipe, library, start, progress)
        networks.save(args.output, asdict(recipe))
    except ForestwalkError as error:
        parser.error(str(error))
    print(f"Wrote {args.output}. The rooms and checkpoints in {folder} may be deleted.")


if __name__ == "__main__":
    main()
