"""Results as a video of the skeletons over the depth, at the recording's own pace."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ...core.drawing import NEAREST, paletted_people
from ...messages.outputs import Result

CODECS = dict.fromkeys((".mp4", ".mkv", ".mov"), "h264")
CODECS |= {".avi": "mpeg4", ".webm": "libvpx", ".gif": "gif"}
# `ultrafast` takes a quarter of `veryfast`'s time, and 1.5 times its bytes for the same picture.
# A negative `cpu-used` fixes the speed, where a positive one spends half of each frame's period.
_QUICK = {
    "h264": {"preset": "ultrafast", "crf": "27"},
    "libvpx": {"deadline": "realtime", "cpu-used": "-12"},
}
# From RGB to Y, Cb and Cr, by ITU-R BT.601.
_TO_YUV = np.array([[65.48, 128.55, 24.97], [-37.8, -74.2, 112], [112, -93.79, -18.21]]) / 255
_BLACK = 16, 128, 128
_TICKS = 600  # a second, which the usual frame rates divide


def write_video(path: Path, results: Iterator[Result]) -> None:
    """A picture for each result, in the codec that the suffix implies."""
    import av

    codec = CODECS[path.suffix.lower()]
    with av.open(str(path.absolute()), "w") as container:
        stream: Any = container.add_stream(codec, rate=30)
        stream.pix_fmt = "pal8" if codec == "gif" else "yuv420p"
        stream.codec_context.time_base = Fraction(1, _TICKS)
        stream.options = _QUICK.get(codec, {})
        if codec != "h264":
            stream.bit_rate = 4_000_000
        shown_at, last_stamp = 0.0, None
        for result in results:
            stamp = result.stamp_ns / 1e9
            if last_stamp is None:  # the codecs want even sides
                stream.height, stream.width = (side + side % 2 for side in result.depth.shape)
            else:  # gaps and jumps in time are not waited out
                shown_at += stamp - last_stamp if 0.01 < stamp - last_stamp < 1 else 1 / 30
            last_stamp = stamp
            picture, palette = paletted_people(
                result.depth, result.camera, result.people, result.skeleton
            )
            if picture.size != (stream.width, stream.height):
                picture = picture.resize((stream.width, stream.height), NEAREST)
            pixels: Any = (_pal8 if codec == "gif" else _yuv420p)(picture, palette)
            frame = av.VideoFrame.from_ndarray(pixels, stream.pix_fmt)
            frame.pts, frame.time_base = round(shown_at * _TICKS), Fraction(1, _TICKS)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _pal8(picture: Image.Image, palette: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indices, and their 256 colours as ARGB."""
    return np.asarray(picture), np.insert(palette, 0, 255, axis=1)


def _yuv420p(picture: Image.Image, palette: np.ndarray) -> np.ndarray:
    """The three planes, one under the other. Only the palette is converted."""
    y, cb, cr = (palette @ _TO_YUV.T + _BLACK).round().astype(np.uint8).T
    half = picture.resize((picture.width // 2, picture.height // 2), NEAREST).tobytes()
    planes = (picture.tobytes(), y), (half, cb), (half, cr)
    data = b"".join(indices.translate(table.tobytes()) for indices, table in planes)
    return np.frombuffer(data, np.uint8).reshape(-1, picture.width)
