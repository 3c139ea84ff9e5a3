"""What a process and its children have used, from Linux's /proc. Standard library only."""

import os
from pathlib import Path


def family(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(one for path in lists for child in path.read_text().split() for one in family(int(child)))]


def cpu_seconds(pid):
    """Its own, its living children's, and that of children which have ended."""
    fields = [Path(f"/proc/{one}/stat").read_text().rpartition(")")[2].split() for one in family(pid)]
    return sum(int(ticks) for stat in fields for ticks in stat[11:15]) / os.sysconf("SC_CLK_TCK")


def _status_mb(pid, field):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def peak_mb(pid):
    return sum(_status_mb(one, "VmHWM") for one in family(pid))


def resident_mb(pid):
    return sum(_status_mb(one, "VmRSS") for one in family(pid))
