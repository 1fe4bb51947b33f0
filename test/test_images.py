import gzip
import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from encoders import compressed, compressed_depth, picture, raw, zstd
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from forestwalk_ros.core.depth import millimetres
from forestwalk_ros.core.errors import DepthError
from forestwalk_ros.messages.images import decode_depth, zstd_module
from forestwalk_ros.messages.rvl import decode_rvl

MM = np.random.default_rng(0).integers(400, 2500, (12, 20)).astype(np.uint16)
MM[3:6, 4:15] = 0
METRES = (MM / 1000).astype(np.float32)
LOSSLESS = {
    "16UC1": raw(MM, "16UC1"),
    "mono16": raw(MM, "mono16"),
    "32FC1": raw(METRES, "32FC1"),
    "big-endian": raw(MM.astype(">u2"), "16UC1"),
    "big-endian floats": raw(METRES.astype(">f4"), "32FC1"),
    "padded": raw(MM, "16UC1", padding=64),
    "oddly padded floats": raw(METRES, "32FC1", padding=3),
    "compressedDepth": compressed_depth(MM),
    "Humble's compressedDepth": compressed_depth(MM, format_name="16UC1; compressedDepth"),
    "the encoding alone": compressed_depth(MM, format_name="16UC1"),
    "rvl": compressed_depth(MM, "rvl"),
    "png": compressed("16UC1; png compressed ", picture(MM)),
    "cv_bridge's png": compressed("png", picture(MM)),
    "tiff": compressed("32FC1; tiff compressed ", picture(METRES, "TIFF")),
    "zstd that is gzip": zstd(raw(MM.astype(">u2"), "16UC1", padding=2)),
    "zstd that is zstd": zstd(raw(METRES, "32FC1"), zstd_module().compress),
}
IMAGES = arrays(
    np.uint16, array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, 65535) | st.just(0)
)


@pytest.mark.parametrize("name", LOSSLESS)
def test_every_lossless_form_gives_the_same_millimetres(name):
    assert np.array_equal(millimetres(decode_depth(LOSSLESS[name])), MM)


def test_a_raw_image_is_not_copied():
    message = raw(MM, "16UC1", padding=8)
    assert np.shares_memory(decode_depth(message), np.frombuffer(message.data, np.uint8))


@pytest.mark.parametrize("codec", ["png", "rvl"])
def test_inverse_depth_is_within_two_millimetres(codec):
    depth = decode_depth(compressed_depth(METRES, codec))
    assert np.array_equal(np.isnan(depth), MM == 0)
    assert np.nanmax(np.abs(depth - METRES)) < 0.002


def test_a_scale_overrides_the_encoding_but_not_the_missing_values():
    units = np.array([[0, 10000, 65535]], np.uint16)
    assert millimetres(decode_depth(raw(units, "16UC1"), 0.00025)).tolist() == [[0, 2500, 0]]
    floats = np.array([[np.nan, 2500, np.inf]], np.float32)
    assert millimetres(decode_depth(raw(floats, "32FC1"), 0.001)).tolist() == [[0, 2500, 0]]


def test_rvl_by_hand():
    # 2 zeros; 2 readings: +5 (zigzag 10, octal 12), -1 (zigzag 1); 1 zero; 0 readings
    assert decode_rvl(struct.pack("<I", 0x22A11100), 5, 1).tolist() == [[0, 0, 5, 4, 0]]


@given(IMAGES)
def test_rvl_round_trip(pixels):
    assert np.array_equal(decode_depth(compressed_depth(pixels, "rvl")), pixels)


@pytest.mark.parametrize("word", [0xFFF10000, 0x0FF10000, 0xFFFFFFFF, 0])
def test_rvl_stays_inside_both_buffers(word):
    with pytest.raises(DepthError, match="damaged"):
        decode_rvl(struct.pack("<II", word, word), 4, 4)


@given(st.sampled_from([m for m in LOSSLESS.values() if hasattr(m, "format")]), st.data())
def test_damaged_data_gives_an_image_or_a_depth_error(message, draw):
    data = bytearray(message.data)[: draw.draw(st.integers(1, len(message.data)))]
    data[draw.draw(st.integers(0, len(data) - 1))] = draw.draw(st.integers(0, 255))
    try:
        depth = decode_depth(compressed(message.format, data))
    except DepthError as error:
        assert str(error)
    else:
        assert depth.ndim == 2 and depth.dtype.str[1:] in ("u2", "f4")


def changed(message, **fields):
    return type(message)(**vars(message) | fields)


GOOD = LOSSLESS["16UC1"]
GREY = (MM // 10).astype(np.uint8)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (changed(GOOD, data=GOOD.data[:-2]), "478 bytes.*480"),
        (changed(GOOD, data=GOOD.data * 2), "960 bytes.*480"),
        (changed(GOOD, step=20), "step is 20"),
        (changed(GOOD, width=0, height=0, data=b""), "empty"),
        (changed(GOOD, encoding="rgb8"), "'rgb8' is not depth"),
        (changed(GOOD, width=8000, height=6000), "size limit"),
        (compressed("16UC1; compressedDepth", b""), "empty"),
        (compressed_depth(MM, "ffv1"), "'ffv1' is unknown"),
        (compressed("16UC1; jpeg compressed ", picture(GREY, "JPEG")), "lost.*compressedDepth"),
        (compressed("16UC1; png compressed ", picture(GREY)), "lost.*compressedDepth"),
        (compressed("32FC1; png compressed ", picture(MM)), "lost"),
        (compressed("16UC1; h264", b"\0\0\0\1"), "h264"),
        (compressed_depth(MM, format_name="32FC1; compressedDepth"), "header is damaged"),
    ],
)
def test_a_fault_is_named(message, cause):
    with pytest.raises(DepthError, match=cause):
        decode_depth(message)


def huge_png():
    data = bytearray(picture(MM))
    data[16:24] = struct.pack(">II", 30000, 30000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return compressed("16UC1; png compressed ", data)


@pytest.mark.parametrize(
    "make",
    [
        huge_png,
        lambda: compressed(
            "16UC1; compressedDepth rvl", bytes(12) + struct.pack("<III", 30000, 30000, 0)
        ),
        lambda: zstd(changed(GOOD, step=2**31)),
        lambda: zstd(GOOD, lambda _: gzip.compress(bytes(50_000_000), 1)),
    ],
)
def test_a_bomb_is_refused_before_it_is_unpacked(make):
    message = make()
    tracemalloc.start()
    with pytest.raises(DepthError, match=r"size limit|more than"):
        decode_depth(message)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000_000
