"""RVL, the run-length depth codec of compressedDepth (A. Wilson, ISS 2017), with bounds checks."""

import numpy as np

from ..core.errors import DepthError
from ..core.jit import kernel


def decode_rvl(data: bytes | memoryview, width: int, height: int) -> np.ndarray:
    """The uint16 image (height, width) that the 32-bit words in `data` encode."""
    words = np.frombuffer(data, "<u4", len(data) // 4).astype(np.int64)
    pixels = np.zeros(width * height, np.uint16)
    decoded = _decode(words, pixels)
    if decoded < len(pixels):
        raise DepthError(f"the RVL data is damaged after {decoded} of {len(pixels)} pixels")
    return pixels.reshape(height, width)


def warm_up() -> None:
    """Compile the decoder, so that the first image does not wait for it."""
    decode_rvl(b"\0\0\0\x10", 1, 1)


@kernel
def _decode(words: np.ndarray, pixels: np.ndarray) -> int:
    """Fill `pixels`, and return how many were sound.

    The numbers run: a count of zeros, a count of readings, then each reading's zigzag difference.
    """
    done, previous = 0, 0
    number, shift = 0, 0
    readings = -2  # -2: a count of zeros is due; -1: a count of readings; else how many are left
    for word in words:
        for place in range(28, -1, -4):
            nibble = (word >> place) & 15
            number |= (nibble & 7) << shift
            if nibble & 8:
                shift += 3
                if shift > 30:
                    return done
                continue
            if readings > 0:
                previous += (number >> 1) ^ -(number & 1)
                pixels[done] = previous & 0xFFFF
                done += 1
                readings = readings - 1 if readings > 1 else -2
            elif number > len(pixels) - done:
                return done
            elif readings == -2:
                done += number
                readings = -1
            else:
                readings = number if number else -2
            if done == len(pixels):
                return done
            number, shift = 0, 0
    return done
