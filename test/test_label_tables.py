"""CSV labels as people and spreadsheets write them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recorded import CAMERA

from forestwalk_ros.core.errors import RecordingError
from forestwalk_ros.core.skeleton import BODY
from forestwalk_ros.recordings import SourceOptions, open_recording
from forestwalk_ros.recordings.clips import write_clip
from forestwalk_ros.recordings.labels import LabelledRecording
from forestwalk_ros.recordings.labels.table import MAX_BYTES, Table

LONG = """stamp,joint,x,y,z
1700000000.25,head,0.1,-0.6,2.5
1700000000.25,left_wrist,0.3,0.2,2.4
1700000000.5,head,0.15,-0.6,2.5
1700000000.5,left_wrist,,,
"""
WIDE = """time,head_x,head_y,head_z,left_wrist_x,left_wrist_y,left_wrist_z
1700000000.25,0.1,-0.6,2.5,0.3,0.2,2.4
1700000000.5,0.15,-0.6,2.5
"""
NOTED = LONG.replace(",z", ",z,note")
EXPECTED = np.full((2, 1, 15, 3), np.nan)
EXPECTED[0, 0, [0, 7]], EXPECTED[1, 0, 0] = [(0.1, -0.6, 2.5), (0.3, 0.2, 2.4)], (0.15, -0.6, 2.5)
TIMED = "time {},head_x,head_y,head_z,note\n967,0.1,-0.6,2.5,\n{},0.1,-0.6,2.5,\n"
HEADER, *ROWS = LONG.splitlines(keepends=True)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    clip = tmp_path_factory.mktemp("labels") / "clip.npz"
    write_clip(clip, np.zeros((2, 120, 160), np.uint16), CAMERA, [1700000000.25, 1700000000.5])

    def read(text):
        clip.with_suffix(".csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        recording = open_recording(clip, SourceOptions(label_check=False))
        return [poses for _, poses in LabelledRecording(recording, BODY)]

    return read


@pytest.mark.parametrize(
    "text",
    [
        LONG,
        WIDE,
        LONG.replace(",", ";").replace(".", ","),
        WIDE.replace(",", "\t").replace("_x", " X").replace("left_wrist", "LeftWrist"),
        "\ufeff" + LONG.upper().replace("\n", "\r\n"),
        "Take 3, exported on Monday\n\n" + LONG.replace("\n", "\n,,,,\n"),
        LONG.replace(",", " , ").replace("head", '"head"').replace(" ,  ,  , ", ",NaN,NA,"),
        NOTED.replace("2.4", '2.4,"two lines,\nwith ""quotes"""').replace(
            "-0.6,2.5", '-0.6,2.5,5" off'
        ),
        LONG.replace(",", ";").replace(".", ",").replace("2,5", "2,500").replace("2,4", "2,400"),
        HEADER + "".join(ROWS).replace("\n", ",\n"),
        HEADER + "".join(reversed(ROWS)),
        LONG.replace(".25", "250000000").replace("00.5", "00500000000"),
        WIDE.replace("time", "frame").replace("1700000000.25", "0").replace("1700000000.5", "1"),
        "sec,nanosec,name,x (mm),y (mm),z (mm)\n1700000000,250000000,head,100,-600,2500\n"
        "1700000000,250000000,left wrist,300,200,2400\n1700000000,500000000,head,150,-600,2500\n",
    ],
)
def test_every_spelling_gives_the_same_joints(read, text):
    assert np.array(read(text)) == pytest.approx(EXPECTED, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("".join(ROWS), "no header"),
        (HEADER, "no labels"),
        (LONG.replace("0.15", "far"), "line 4: 'far' is not a coordinate"),
        (LONG.replace("1700000000.5", "12:30"), "line 4: '12:30' is not a time"),
        (LONG.replace("0.15", "0,15"), "line 4: it has 6 cells"),
        (LONG + ROWS[0].replace("0.1", "1.1"), "twice.*id column"),
        (LONG.replace("head", "A").replace("left_wrist", "B"), "--label-map. The labels are A, B"),
        (LONG.replace("1700000000.25", "#REF!", 1), "line 2: '#REF!' is not a time"),
        (LONG.replace("head", "", 1), "line 2: it names no joint"),
        (WIDE.replace(",left_wrist_z", ""), "left wrist, but no z"),
        (NOTED.replace("2.4", '2.4,"oops'), "line 3: a quote"),
        (NOTED.replace("2.4", '2.4,"oops').replace(",,,", ',,,,5"'), "line 3: a quote"),
        (NOTED.replace(",,,\n", ',,"0.2,2.4'), "line 5: a quote"),
        pytest.param(NOTED.replace("2.4", '2.4,"') + LONG * 999, "line 3: .*a quote", id="long"),
        (TIMED.format("(ms)", '"1,033"'), "line 3: in '1,033', ',' may mark decimals or thousands"),
        (TIMED.format("", '"1,234"'), "line 3: in '1,234'"),
        (TIMED.format("(ms)", "1,234"), "line 3: it has 6 cells.*thousands"),
        (TIMED.replace(",", ";").replace(".", ",").format("(ms)", "1.033"), "line 3: in '1.033'"),
        (TIMED.replace(",", ";").replace(".", ",").format("(ms)", "1,033"), "line 3: in '1,033'"),
        ('frame,joint,x (mm),y (mm),z (mm)\n0,head,100,-600,"2,500"', "line 2: in '2,500'"),
        (LONG.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_fault_is_named(read, text, cause):
    with pytest.raises(RecordingError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("unit", "times", "nanoseconds"),
    [
        ("", ("1,033", "1,000"), [10**9, 1_033_000_000]),
        ("ms", ("0,000", "33,333"), [0, 33_333_000]),
    ],
)
def test_three_decimals_after_a_comma_are_read_where_the_file_shows_them(
    tmp_path, unit, times, nanoseconds
):
    rows = [f"time {unit};joint;x;y;z", *(f"{time};head;0,100;-1,200;2,500" for time in times)]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    found = [(time, list(points[0][2])) for time, _, points in Table(tmp_path / "a.csv")]
    assert found == [(time, [0.1, -1.2, 2.5]) for time in nanoseconds]


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(RecordingError, match="1 GiB"):
        Table(tmp_path / "a.csv")


@given(st.integers(0, len(LONG)), st.text('0159e.,;-"\n xné', min_size=1, max_size=8))
def test_a_typing_error_gives_labels_or_a_recording_error(read, at, typed):
    try:
        assert len(read(LONG[:at] + typed + LONG[at:])) == 2
    except RecordingError as error:
        assert "clip.csv" in str(error)
