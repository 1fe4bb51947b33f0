"""Depth messages as image_transport's publishers make them, written from their formats."""

import gzip
import io
import struct
from array import array
from itertools import groupby
from types import SimpleNamespace

import numpy as np
from PIL import Image


def raw(pixels, encoding, padding=0):
    rows = [row.tobytes() + b"\xab" * padding for row in pixels]
    return SimpleNamespace(
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=int(pixels.dtype.str[0] == ">"),
        step=len(rows[0]),
        data=array("B", b"".join(rows)),
    )


def compressed(format_name, data):
    return SimpleNamespace(format=format_name, data=array("B", data))


def picture(pixels, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def rvl(pixels):
    numbers, previous = [], 0
    runs = [list(run) for _, run in groupby(pixels.view(np.int16).ravel().tolist(), bool)]
    runs = ([[]] if runs[0][0] else []) + runs + [[]]
    for zeros, readings in zip(runs[::2], runs[1::2], strict=False):
        numbers += [len(zeros), len(readings)]
        for value in readings:
            numbers.append(
                2 * (value - previous) if value >= previous else 2 * (previous - value) - 1
            )
            previous = value
    nibbles = ""
    for number in numbers:
        while number > 7:
            nibbles, number = nibbles + f"{8 | number & 7:x}", number >> 3
        nibbles += f"{number:x}"
    words = [int(nibbles[i : i + 8].ljust(8, "0"), 16) for i in range(0, len(nibbles), 8)]
    return struct.pack(f"<II{len(words)}I", *pixels.shape[::-1], *words)


def compressed_depth(depth, codec="png", format_name=None):
    a, b, encoding = 0.0, 0.0, "16UC1"
    if depth.dtype.kind == "f":
        a, b, encoding = 10100.0, -1009.0, "32FC1"
        usable = (depth > 0) & (depth < 10)
        depth = np.where(usable, a / np.where(usable, depth, 1) + b, 0).astype(np.uint16)
    payload = rvl(depth) if codec == "rvl" else picture(depth)
    format_name = format_name or f"{encoding}; compressedDepth {codec}"
    return compressed(format_name, struct.pack("<iff", 0, a, b) + payload)


def zstd(image, compress=gzip.compress):
    sizes = (image.height, image.width, image.is_bigendian, image.step, len(image.encoding))
    header = struct.pack("<IIBII", *sizes) + image.encoding.encode()
    return compressed("zstd", header + compress(bytes(image.data)))


def cloud(points, kind="<f4", point_padding=4, row_padding=0):
    """A PointCloud2 of points (height, width, 3), with a colour before them."""
    size = np.dtype(kind).itemsize
    layout = {"names": list("xyz"), "formats": [kind] * 3, "offsets": [4, 4 + size, 4 + 2 * size]}
    step = 4 + 3 * size + point_padding
    records = np.zeros(points.shape[:2], np.dtype(layout | {"itemsize": step}))
    records["x"], records["y"], records["z"] = np.moveaxis(points, -1, 0)
    rows = raw(records.view(np.uint8), "", row_padding)
    fields = [("rgb", 0, 7), *((n, records.dtype.fields[n][1], 6 + size // 4) for n in "xyz")]
    return SimpleNamespace(
        height=points.shape[0],
        width=points.shape[1],
        fields=[SimpleNamespace(name=n, offset=o, datatype=t, count=1) for n, o, t in fields],
        is_bigendian=kind[0] == ">",
        point_step=step,
        row_step=rows.step,
        data=rows.data,
        is_dense=False,
    )
