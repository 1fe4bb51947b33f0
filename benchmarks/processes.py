"""What another process uses, from Linux's /proc."""

import os
import re
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    resident: float  # megabytes
    own: float  # those of them that no file backs
    seconds: float  # of CPU time, in all threads


def usage(process):
    folder = Path(f"/proc/{process.pid}")
    status = (folder / "status").read_text()
    resident, files = (int(re.findall(rf"{k}:\s+(\d+)", status)[0]) for k in ("VmRSS", "RssFile"))
    ticks = sum(map(int, (folder / "stat").read_text().rpartition(")")[2].split()[11:13]))
    return Usage(resident * 1024e-6, (resident - files) * 1024e-6, ticks / os.sysconf("SC_CLK_TCK"))
