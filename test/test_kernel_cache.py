"""The cache of compiled kernels follows every source that a kernel is made from."""

import os
import subprocess
import sys

from conftest import ROOT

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
