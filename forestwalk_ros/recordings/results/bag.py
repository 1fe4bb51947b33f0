"""Results as the node's topics."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...messages.outputs import OUTPUTS, Outputs, Result
from ...messages.transforms import stamp_nanoseconds
from ..bag_writer import check_stamp, new_bag

NAMESPACE = "/forestwalk"
_USUAL_PERIOD_NS = 33_333_333


@contextmanager
def topic_writer(
    path: Path, outputs: Outputs, topics: Collection[str], overwrite: bool
) -> Iterator[Callable[[Result], None]]:
    """Yield a function that adds a frame's message to each of `topics`, named as in `OUTPUTS`."""
    with new_bag(path, overwrite, compress=True) as bag:
        logged: int | None = None

        def write(result: Result) -> None:
            nonlocal logged
            check_stamp(stamp := stamp_nanoseconds(result.header.stamp))
            if logged is None:
                description = outputs.description()
                bag.write(f"{NAMESPACE}/skeleton_description", stamp, description, latched=True)
            # Players go by this time, and would send frames of one stamp in a burst.
            logged = (
                max(stamp, 0) if logged is None or stamp > logged else logged + _USUAL_PERIOD_NS
            )
            for name in topics:
                bag.write(f"{NAMESPACE}/{name}", logged, OUTPUTS[name].build(result))

        yield write
