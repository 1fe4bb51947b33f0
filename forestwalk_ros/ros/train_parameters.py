"""The parameters of `train_node`: the options of `forestwalk train`, from the same definitions."""

import os
from collections.abc import Mapping
from typing import Any

from ..core.errors import SettingError
from ..core.settings import declared
from ..recordings import SourceOptions
from ..training.settings import TrainSettings
from .parameters import Spec

PARAMETERS = (
    Spec("bags", [], "Bags or clips, or folders of them.", read_only=True),
    Spec("output", "", "The model file to write. The report goes beside it.", read_only=True),
    Spec("overwrite", False, "Replace the model and its report if they exist.", read_only=True),
    *(Spec.of(one, read_only=True) for one in declared(TrainSettings) + declared(SourceOptions)),
)


def train_arguments(values: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword arguments of `trainer.train`."""

    def options(group: Any) -> Any:
        given = [(option, values[option.name]) for option in declared(group)]
        return group(**{o.name: _expanded(v) for o, v in given if v or o.default is not None})

    bags = [_expanded(bag) for bag in values["bags"] if bag]
    if not bags or not values["output"]:
        raise SettingError("name the recordings and the model: bags:=PATH output:=my_model.npz")
    return {
        "recordings": bags,
        "output": _expanded(values["output"]),
        "settings": options(TrainSettings),
        "source": options(SourceOptions),
        "overwrite": values["overwrite"],
    }


def _expanded(value: Any) -> Any:
    """No shell expands the ~ of a path in a parameter file."""
    return os.path.expanduser(value) if isinstance(value, str) else value
