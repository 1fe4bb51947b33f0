"""Smoothing joints: a One Euro filter (Casiez et al. 2012) that also weighs confidence."""

import numpy as np

from ..core.jit import kernel

# The cutoff in radians a second: this much at rest, and more by the joint's speed squared, in
# pixels a second. A body's wrist at 1 m/s thus lags by 5 ms.
_MIN_CUTOFF, _BETA = 5.0, 0.08
_SPEED_TIME = 0.1  # seconds over which a joint's velocity is averaged
_LEAP = 10.0  # pixels from where a confident joint was heading; a doubtful one leaps with less
# A joint's state: its last reading that was taken, its velocity, and the seconds it has waited.
_STATE = np.dtype([("reading", np.float64, 3), ("velocity", np.float64, 3), ("waited", np.float64)])


class JointFilter:
    """`joints` (J, 3) are the smoothed ones, in metres. `unit` is the metres of a patch pixel."""

    def __init__(self, joints: np.ndarray, unit: float) -> None:
        self.joints, self._unit, self._states = joints.copy(), unit, np.zeros(len(joints), _STATE)
        self._states["reading"] = joints

    def update(self, readings: np.ndarray, confidence: np.ndarray, elapsed: float) -> None:
        """Take in `readings` (J, 3) that come `elapsed` seconds after the last."""
        _one_euro(self.joints, self._states, readings, confidence, elapsed, self._unit)


@kernel
def _one_euro(
    joints: np.ndarray,
    states: np.ndarray,
    readings: np.ndarray,
    confidence: np.ndarray,
    elapsed: float,
    unit: float,
) -> None:
    """A leap is left out once, unless frames are too far apart to wait for the next."""
    for j in range(len(joints)):
        state = states[j]
        last, velocity = state.reading, state.velocity
        since, surprise, speed = elapsed + state.waited, 0.0, 0.0
        for axis in range(3):
            surprise += (readings[j, axis] - last[axis] - velocity[axis] * since) ** 2
        leap = _LEAP * unit * (0.25 + confidence[j] ** 4)
        if surprise > leap * leap and not state.waited and elapsed < _SPEED_TIME / 2:
            state.waited = elapsed
            continue
        for axis in range(3):
            measured = (readings[j, axis] - last[axis]) / since
            velocity[axis] += (measured - velocity[axis]) * since / (since + _SPEED_TIME)
            last[axis], speed = readings[j, axis], speed + (velocity[axis] / unit) ** 2
        rate = (_MIN_CUTOFF + _BETA * speed) * (0.1 + 0.9 * confidence[j] ** 2) * since
        for axis in range(3):
            joints[j, axis] += (readings[j, axis] - joints[j, axis]) * rate / (1 + rate)
        state.waited = 0
