"""What another process uses, as Linux counts it."""

import re
import time
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    resident: float  # megabytes
    own: float  # those of them that no file backs
    seconds: float  # of CPU time, in all threads
    faults: int  # pages that the kernel had to supply


def usage(process):
    folder = Path(f"/proc/{process.pid}")
    status = (folder / "status").read_text()
    resident, files = (int(re.findall(rf"{k}:\s+(\d+)", status)[0]) for k in ("VmRSS", "RssFile"))
    stat = (folder / "stat").read_text().rpartition(")")[2].split()
    seconds = time.clock_gettime(
        ~process.pid << 3 | 2
    )  # as clock_getcpuclockid, which Python lacks
    return Usage(resident * 1024e-6, (resident - files) * 1024e-6, seconds, int(stat[7]))
