"""The one reader of the YAML that users write: skeletons, name maps, calibrations, metadata."""

import re
from itertools import islice
from typing import Any

import yaml

from .errors import ForestwalkError

MAX_DEPTH = 32  # a bag's metadata, the deepest file that we read, has 8 levels
MAX_VALUES = 100_000  # with aliases written out; the metadata of a thousand topics has half that
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30})")
_FLOAT = re.compile(r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|[0-9]+e[-+]?[0-9]+)")


def parse_yaml(text: bytes, *, first: bool = False) -> Any:
    """A file's one document, or with `first` the first of several; None if it is empty.

    Values are dicts, lists, None, booleans and decimal numbers. All else stays text, as `010`,
    `no` and `2024-13-45` do. Tags are ignored. An error names the line, but not the file.
    """
    try:
        documents = (one for one in yaml.load_all(text, _Loader) if one is not None)
        found = list(islice(documents, 1 if first else 2))
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # the last two: a bad \U escape
        raise ForestwalkError(
            " ".join(str(error).replace('"<byte string>", ', "").split())
        ) from error
    if len(found) > 1:
        raise ForestwalkError("a line of --- starts a second document; keep only one")
    return found[0] if found else None


class _Loader(yaml.BaseLoader):
    def __init__(self, text: bytes) -> None:
        super().__init__(text)
        self._depth = self._values = self._aliases = 0
        self._sizes: dict[yaml.Node, int] = {}  # of the finished nodes that hold no alias

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, values, aliases = self.peek_event(), self._values, self._aliases
        where = f"line {event.start_mark.line + 1}"
        if self._depth > MAX_DEPTH:
            raise ValueError(f"{where}: it is nested more than {MAX_DEPTH} levels deep")
        self._depth += 1
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.AliasEvent):
            if node not in self._sizes:
                raise ValueError(f"{where}: *{event.anchor} nests aliases; write the values out")
            self._aliases += 1
            self._values += self._sizes[node]
        else:
            self._values += 1
            if aliases == self._aliases:
                self._sizes[node] = self._values - values
        if self._values > MAX_VALUES:
            raise ValueError(f"{where}: it holds more than {MAX_VALUES} values")
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            name = self.construct_scalar(key)
            name = name.lower() if isinstance(name, str) else name  # as all our readers take keys
            if name in seen:
                raise ValueError(f"line {key.start_mark.line + 1}: {key.value!r} is given twice")
            seen.add(name)
        return mapping

    def construct_scalar(self, node: Any) -> Any:
        text = node.value
        if node.style:  # quoted
            return text
        if _INTEGER.fullmatch(text):
            return int(text)
        return float(text) if _FLOAT.fullmatch(text.lower()) else _WORDS.get(text.lower(), text)
