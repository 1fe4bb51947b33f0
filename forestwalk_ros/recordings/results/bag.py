"""Results as the node's topics."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...messages.outputs import Outputs, Result
from ...messages.transforms import stamp_nanoseconds
from ..bag_writer import new_bag

NAMESPACE = "/forestwalk"


@contextmanager
def topic_writer(
    path: Path, outputs: Outputs, topics: Collection[str], overwrite: bool
) -> Iterator[Callable[[Result], None]]:
    with new_bag(path, overwrite, compress=True) as bag:
        is_first = True

        def write(result: Result) -> None:
            nonlocal is_first
            stamp = stamp_nanoseconds(result.header.stamp)
            if is_first:
                description = outputs.description()
                bag.write(f"{NAMESPACE}/skeleton_description", stamp, description, latched=True)
                is_first = False
            for name in topics:
                bag.write(f"{NAMESPACE}/{name}", stamp, getattr(outputs, name)(result))

        yield write
