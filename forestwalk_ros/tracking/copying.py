"""Copies of the state that kernels change in place."""

from typing import TypeVar

_T = TypeVar("_T")


def copied(thing: _T, *own: str) -> _T:
    """With its own `copy()` of the named parts. It takes a fraction of `copy.copy`'s time."""
    other, state = object.__new__(type(thing)), vars(thing).copy()
    for name in own:
        state[name] = state[name].copy()
    other.__dict__ = state
    return other
