"""Results as a video of the skeletons over the depth, at the recording's own pace."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ...core.drawing import draw_people
from ...messages.outputs import Result

CODECS = dict.fromkeys((".mp4", ".mkv", ".mov"), "h264")
CODECS |= {".avi": "mpeg4", ".webm": "libvpx", ".gif": "gif"}
_QUICK = {"h264": {"preset": "veryfast"}, "libvpx": {"deadline": "realtime", "cpu-used": "8"}}
_MAXIMUM_COVERAGE = 1  # a method of `quantize` that keeps the few coloured pixels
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
            pixels = draw_people(result.depth, result.camera, result.people, result.skeleton)
            picture = Image.fromarray(pixels).resize((stream.width, stream.height))
            if codec == "gif":
                frame = av.VideoFrame.from_ndarray(_paletted(picture), "pal8")  # type: ignore[arg-type]
            else:
                frame = av.VideoFrame.from_image(picture)
            frame.pts, frame.time_base = round(shown_at * _TICKS), Fraction(1, _TICKS)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _paletted(picture: Image.Image) -> tuple[np.ndarray, np.ndarray]:
    """Indices, and their 256 colours as ARGB."""
    paletted = picture.quantize(256, _MAXIMUM_COVERAGE)
    colours = np.reshape(paletted.getpalette() or [], (-1, 3))[:256]
    palette = np.full((256, 4), 255, np.uint8)
    palette[: len(colours), 1:] = colours
    return np.asarray(paletted), palette
