"""Our decoding against Debian's cv_bridge. It ignores `step`, so padded rows are not compared."""

import numpy as np
import pytest
from encoders import raw

from forestwalk_ros.messages.images import decode_depth

cv_bridge = pytest.importorskip(
    "cv_bridge", reason="cv_bridge is installed only beside Debian's Python"
)

MM = np.random.default_rng(1).integers(0, 65536, (24, 31)).astype(np.uint16)
METRES = (MM / 1000).astype(np.float32)
METRES[0, :4] = np.nan, np.inf, -np.inf, 0
FORMS = [(MM, "16UC1"), (MM, "mono16"), (METRES, "32FC1")]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("pixels", "encoding"), FORMS)
def test_both_decode_the_same_pixels(pixels, encoding, order):
    message = raw(pixels.astype(pixels.dtype.newbyteorder(order)), encoding)
    theirs = cv_bridge.CvBridge().imgmsg_to_cv2(message)
    np.testing.assert_array_equal(decode_depth(message), theirs)
    np.testing.assert_array_equal(theirs, pixels)


@pytest.mark.parametrize(("pixels", "encoding"), FORMS)
def test_we_decode_what_it_encodes(pixels, encoding):
    message = cv_bridge.CvBridge().cv2_to_imgmsg(pixels, encoding)
    np.testing.assert_array_equal(decode_depth(message), pixels)


@pytest.mark.parametrize("kind", ["png", "tiff"])
def test_we_decode_what_it_compresses(kind):
    message = cv_bridge.CvBridge().cv2_to_compressed_imgmsg(MM, kind)
    np.testing.assert_array_equal(decode_depth(message), MM)
