"""How kernels are compiled, and that their cache follows every source they are made from."""

import gc
import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from conftest import ROOT

from forestwalk_ros.core.compiler import Kernel
from forestwalk_ros.core.jit import kernel

KERNEL = "from forestwalk_ros.core.jit import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"


def test_an_edit_to_a_kernel_reaches_its_callers_in_other_files(tmp_path):
    (package := tmp_path / "loops").mkdir()
    (package / "caller.py").write_text(
        KERNEL.format("from .callee import inner", "outer", "inner()")
    )

    def run(value):
        (package / "callee.py").write_text(KERNEL.format("", "inner", value))
        code = "from loops.caller import outer; print(outer(), len(outer.stats.cache_hits))"
        environment = os.environ | {"PYTHONPATH": f"{ROOT}:{tmp_path}"}
        return subprocess.check_output([sys.executable, "-Bc", code], env=environment).split()

    assert [run(1), run(1), run(2)] == [[b"1", b"0"], [b"1", b"1"], [b"2", b"0"]]


def test_a_first_start_says_so_once_and_a_second_does_without_the_compiler(tmp_path):
    (tmp_path / "two.py").write_text(KERNEL.format("", "a", "1") + KERNEL.format("", "b", "a()"))
    code = """import sys, two
from forestwalk_ros.core.jit import when_compiling
with when_compiling(lambda text: print(text.split()[0])):
    print(two.b(), two.a(), "numba.np.arraymath" in sys.modules)"""
    environment = os.environ | {"PYTHONPATH": f"{ROOT}:{tmp_path}"}
    first, second = (
        subprocess.check_output([sys.executable, "-Bc", code], env=environment) for _ in range(2)
    )
    assert first.split() == [b"compiling", b"1", b"1", b"True"]
    assert second.split() == [b"1", b"1", b"False"]


def test_a_numba_that_we_do_not_know_compiles_and_caches_in_its_own_way(tmp_path):
    made = KERNEL.format("import numpy as np", "a", "np.zeros(3)")
    (tmp_path / "two.py").write_text(made + KERNEL.format("", "b", "len(a())"))
    code = """import sys, numba
numba.version_info = numba.version_info._replace(short=(0, 999))
import two
print(two.b(), len(two.b.stats.cache_hits), "forestwalk_ros.core.compiler" in sys.modules)"""
    environment = os.environ | {"PYTHONPATH": f"{ROOT}:{tmp_path}"}
    runs = [subprocess.check_output([sys.executable, "-Bc", code], env=environment) for _ in "12"]
    assert runs == [b"3 0 False\n", b"3 1 False\n"]


@kernel
def scaled(values, factor):
    result = np.zeros(len(values), np.int16)
    for i in range(len(values)):
        result[i] = values[i] * factor
    return result


def test_kernels_share_their_callees_with_other_users_of_numba():
    def twice(values):
        return scaled(scaled(values, 2), 3)

    ours, values = Kernel(twice, targetoptions={"nopython": True}), np.arange(3, dtype=np.int16)
    assert ours(values).tolist() == [0, 6, 12]
    assert len(scaled._callee.signatures) == 1  # for both constants
    assert numba.njit(twice)(values).tolist() == [0, 6, 12]
    assert numba.cfunc("int64(int64)")(lambda x: max(x, 2)).ctypes(1) == 2
    assert scaled(values, 5).tolist() == [0, 5, 10]
    assert gc.isenabled()


@kernel
def corners(values, length):
    result, flat = np.zeros((2, length), np.int16), np.empty(length)
    flat[-1] = values[-1, np.uint64(1), -2]
    result[-1, -length], result[0, -1] = flat[length - 1], values[1, -3, 2]
    return result


def test_arrays_are_made_and_indexed_as_in_numpy():
    values = np.arange(60).reshape(3, 4, 5) * 1.5
    for same in (values, np.asfortranarray(values)):
        np.testing.assert_array_equal(corners(same, 3), corners.py_func(same, 3))
    with pytest.raises(ValueError, match="negative"):
        corners(values, -1)
