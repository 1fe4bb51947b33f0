"""Depth from Image and CompressedImage messages, be they rclpy's or rosbags'."""

import io
import math
import struct
import sys
import zlib
from collections import namedtuple
from typing import Any

import numpy as np

from ..core.camera import MAX_PIXELS
from ..core.depth import SATURATED
from ..core.errors import DepthError, SettingError
from .rvl import decode_rvl

_Layout = namedtuple("_Layout", "width height step encoding is_bigendian")  # as an Image has them
_ENCODINGS = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
_MASK_ENCODINGS = {"mono8": "u1", "8uc1": "u1", "mono16": "u2", "16uc1": "u2"}
_MAX_BYTES = 2 * 4 * MAX_PIXELS  # floats, with room for padded rows
_DEPTH_HEADER = struct.Struct("<iff")  # of compressedDepth: a kind, then the A and B of A / (q - B)
_ZSTD_HEADER = struct.Struct("<IIBII")  # height, width, is_bigendian, step, the encoding's length
_LOST = "the depth values are lost; use the raw topic or its compressedDepth transport"


def decode_depth(message: Any, scale: float | None = None) -> np.ndarray:
    """The image (height, width) as uint16 millimetres or float32 metres.

    A raw image is a view of the message's data. `scale` is metres per unit, for a driver that
    does not follow REP 118.
    """
    data = data_bytes(message.data)
    if hasattr(message, "encoding"):
        return scaled(_raw(data, message), scale)
    return scaled(_compressed(data, message.format), scale)


def decode_mask(message: Any) -> np.ndarray:
    """An Image of 8-bit or 16-bit labels, as a view of its data."""
    if (kind := _MASK_ENCODINGS.get(message.encoding.strip().lower())) is None:
        raise DepthError(f"it is {message.encoding[:40]!r}, not mono8, mono16, 8UC1 or 16UC1")
    return _raw(data_bytes(message.data), message, kind)


def scaled(depth: np.ndarray, scale: float | None) -> np.ndarray:
    """`depth` in the units of REP 118, given that one of its own units is `scale` metres."""
    if scale is None or math.isclose(scale, 1 if depth.dtype.kind == "f" else 0.001, rel_tol=1e-6):
        return depth
    if not 0 < scale < math.inf:
        raise SettingError(f"the depth scale is metres per unit, such as 0.001, not {scale:g}")
    with np.errstate(over="ignore", invalid="ignore"):
        metres = depth.astype(np.float32) * np.float32(scale)
    if depth.dtype.kind == "u":
        metres[depth == SATURATED] = 0
    return metres


def decode_picture(data: bytes | memoryview) -> np.ndarray:
    """The pixels of a one-channel PNG or TIFF file of 16-bit integers or of floats."""
    from PIL import PngImagePlugin, TiffImagePlugin

    magic = bytes(data[:4])
    if magic.startswith(b"\xff\xd8"):
        raise DepthError(f"the image is a JPEG, which has 8 bits, so {_LOST}")
    is_tiff = magic[:2] in (b"II", b"MM")
    reader = TiffImagePlugin.TiffImageFile if is_tiff else PngImagePlugin.PngImageFile
    try:
        picture = reader(io.BytesIO(data))
        check_size(*picture.size)
        if picture.mode == "F":
            return np.asarray(picture)
        # Pillow before 10.3 widens a 16-bit PNG to mode I.
        if not (picture.mode.startswith("I;16") or (picture.mode, picture.format) == ("I", "PNG")):
            raise DepthError(f"the {picture.format} has 8 bits or colour, so {_LOST}")
        picture.load()
        return np.asarray(picture).astype(np.uint16, copy=False)
    except DepthError:
        raise
    except Exception as error:  # Pillow raises many kinds on damaged data
        raise DepthError(f"the PNG or TIFF data ({len(data)} bytes) is damaged: {error}") from error


def data_bytes(data: Any) -> memoryview:
    """A message's `data`, without a copy unless it is a list."""
    return memoryview(bytes(data) if isinstance(data, list) else data)


def check_size(width: int, height: int) -> None:
    """Refuse an empty or a huge image, before memory is spent on it."""
    if width < 1 or height < 1:
        raise DepthError(f"the image is empty ({width}x{height})")
    if width * height > MAX_PIXELS:
        raise DepthError(f"the image is {width}x{height}, over the size limit of 4096x2304")


def _pixel_type(encoding: str) -> str:
    if (kind := _ENCODINGS.get(encoding.strip().lower())) is None:
        raise DepthError(
            f"the encoding {encoding[:40]!r} is not depth; use a topic of 16UC1, mono16 or 32FC1"
        )
    return kind


def _raw(data: bytes | memoryview, layout: _Layout, kind: str | None = None) -> np.ndarray:
    width, height, step, encoding = layout.width, layout.height, layout.step, layout.encoding
    check_size(width, height)
    dtype = np.dtype((">" if layout.is_bigendian else "<") + (kind or _pixel_type(encoding)))
    if step < width * dtype.itemsize:
        raise DepthError(
            f"the image's step is {step} bytes, but a row of {width} {encoding} pixels "
            f"takes {width * dtype.itemsize}"
        )
    if len(data) != step * height:
        raise DepthError(
            f"the image holds {len(data)} bytes, but {height} rows of {step} take {step * height}"
        )
    return np.ndarray((height, width), dtype, data, strides=(step, dtype.itemsize))


def _compressed(data: memoryview, format_name: str) -> np.ndarray:
    if not data:
        raise DepthError("the compressed image is empty")
    encoding, _, rest = format_name.partition(";")
    words = rest.lower().split()
    if encoding.strip().lower() == "zstd":
        return _zstd(data)
    if words[:1] == ["compresseddepth"]:
        return _compressed_depth(data, encoding, words[1] if words[1:] else "png")
    if bytes(data[12:16]) == b"\x89PNG":  # the oldest compressedDepth names its encoding alone
        return _compressed_depth(data, encoding, "png")
    if words and words[0] not in ("png", "tiff", "jpeg", "jpg"):
        raise DepthError(f"the format {format_name[:60]!r} is not supported; use compressedDepth")
    depth = decode_picture(data)
    if words and _pixel_type(encoding) != depth.dtype.str[1:]:
        raise DepthError(f"the {encoding} image was compressed to {depth.dtype}, so {_LOST}")
    return depth


def _compressed_depth(data: memoryview, encoding: str, codec: str) -> np.ndarray:
    is_float = _pixel_type(encoding) == "f4"
    if codec not in ("png", "rvl"):
        raise DepthError(f"the compressedDepth codec {codec[:40]!r} is unknown; use png or rvl")
    payload = data[_DEPTH_HEADER.size :]
    if len(payload) < 8:
        raise DepthError(f"the compressedDepth data is cut short: {len(data)} bytes")
    if codec == "rvl":
        width, height = struct.unpack_from("<II", payload)
        check_size(width, height)
        values = decode_rvl(payload[8:], width, height)
    else:
        values = decode_picture(payload)
    if not is_float:
        return values
    _, a, b = _DEPTH_HEADER.unpack_from(data)
    if not (0 < a < math.inf and math.isfinite(b)):
        raise DepthError(f"the compressedDepth header is damaged: A is {a:g} and B is {b:g}")
    with np.errstate(divide="ignore", over="ignore"):
        metres = np.float32(a) / (values.astype(np.float32) - np.float32(b))
    metres[values == 0] = np.nan
    return metres


def _zstd(data: memoryview) -> np.ndarray:
    if len(data) < _ZSTD_HEADER.size:
        raise DepthError(f"the zstd data is cut short: {len(data)} bytes")
    height, width, big_endian, step, length = _ZSTD_HEADER.unpack_from(data)
    rest = data[_ZSTD_HEADER.size :]
    encoding, payload = bytes(rest[: min(length, 64)]).decode(errors="replace"), rest[length:]
    check_size(width, height)
    _pixel_type(encoding)
    if step * height > _MAX_BYTES:
        raise DepthError(f"{height} rows of {step} bytes are over the size limit")
    # Despite its name the transport carries gzip, in the releases so far.
    if bytes(payload[:4]) == b"\x28\xb5\x2f\xfd":
        zstd = zstd_module()
        unpacker, fault = zstd.ZstdDecompressor(), zstd.ZstdError
    else:
        unpacker, fault = zlib.decompressobj(zlib.MAX_WBITS | 32), zlib.error
    try:
        pixels = unpacker.decompress(payload, step * height + 1)
    except fault as error:
        raise DepthError(f"the zstd data is damaged: {error}") from error
    if len(pixels) > step * height:
        raise DepthError(f"the zstd data holds more than {height} rows of {step} bytes")
    return _raw(pixels, _Layout(width, height, step, encoding, big_endian))


def zstd_module() -> Any:
    """The standard library's zstd, or its backport, which rosbags brings."""
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd
