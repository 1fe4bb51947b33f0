"""`python -m forestwalk_ros.cli` is the `forestwalk` command."""

import sys

from .main import main

if __name__ == "__main__":  # worker processes import this module again
    sys.exit(main())
