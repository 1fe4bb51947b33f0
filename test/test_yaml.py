"""The reader of users' YAML."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from forestwalk_ros.core.errors import ForestwalkError, ModelError
from forestwalk_ros.core.files import bundled
from forestwalk_ros.core.skeleton import load_skeleton
from forestwalk_ros.core.yaml_text import parse_yaml

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))
REFUSED = {
    "deep": ("[" * 3000 + "]" * 3000, "line 1: it is nested"),
    "deep blocks": ("- " * 3000 + "x", "line 1: it is nested"),
    "laughs": (LAUGHS, r"line 3: \*a1 nests aliases"),
    "loop": ("a: &a [*a]", "nests aliases"),
    "wide": (f"a: &a [{'0,' * 400}]\nb: [{'*a,' * 400}]", "line 2: it holds more than"),
    "repeat": ("head: 1\nchest: 2\nHead: 3", "line 3: 'Head' is given twice"),
    "documents": ("a: 1\n---\nb: 2", "second document"),
    "syntax": ("a: 1\nb: [2\nc: 3", "line 2"),
    "list as key": ("[a]: 1", "line 1"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals_name_the_cause(case):
    text, cause = REFUSED[case]
    with pytest.raises(ForestwalkError, match=cause):
        parse_yaml(text.encode())


def test_only_decimal_numbers_are_numbers():
    text = b"[010, 0x10, 1:30, 2024-13-45, no, '7', 7, -1.5, 1e-3, 5., True, ~, !!int 010]"
    texts = ["010", "0x10", "1:30", "2024-13-45", "no", "7"]
    assert parse_yaml(text) == [*texts, 7, -1.5, 0.001, 5.0, True, None, "010"]


def test_plain_aliases_and_echoed_messages():
    assert parse_yaml(b"a: &k [1, 2]\nb: *k\n---\n") == {"a": [1, 2], "b": [1, 2]}
    assert parse_yaml(b"---\n---\na: 1\n---\na: [", first=True) == {"a": 1}


def test_the_bundled_files_read_as_pyyaml_reads_them():
    files = list(bundled("config").rglob("*.yaml"))
    assert files
    for file in files:
        assert parse_yaml(file.read_bytes()) == yaml.safe_load(file.read_bytes()), file


def test_a_skeleton_goes_through_it(tmp_path):
    (tmp_path / "s.yaml").write_text("size: 1\njoints: [{name: 010}, {name: no, parent: 010}]")
    assert load_skeleton(tmp_path / "s.yaml").names == ("010", "no")
    (tmp_path / "s.yaml").write_text("size: 1\nsize: 2")
    with pytest.raises(ModelError, match=r"s\.yaml: line 2"):
        load_skeleton(tmp_path / "s.yaml")


@given(st.text("ab01 \n:-[]{},&*!?'\"\\U#|%.", max_size=30))
def test_any_text_gives_plain_values_or_our_error(text):
    try:
        value = parse_yaml(text.encode())
    except ForestwalkError as error:
        assert str(error)
    else:
        assert value is None or isinstance(value, dict | list | str | int | float)
