"""What this machine, or the container that we run in, has to give."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
USABLE_MEMORY = 0.7
"""Leaves room for the 30% by which a run may exceed its `memory`."""


def memory() -> int:
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limits = [*_limits("memory.max"), *_limits("memory/memory.limit_in_bytes")]
    return int(USABLE_MEMORY * min([physical, *(limit[0] for limit in limits)]))


def cores() -> int:
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    older = zip(_limits("cpu/cpu.cfs_quota_us"), _limits("cpu/cpu.cfs_period_us"), strict=False)
    quotas = [*_limits("cpu.max"), *(quota + period for quota, period in older)]
    return min([visible, *(math.ceil(quota / period) for quota, period in quotas)])


def _limits(name: str) -> Iterator[list[int]]:
    """The numbers in a control file of our group and of each group above it, where a limit is set."""
    lines = MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []
    group = Path(next((line.removeprefix("0::/") for line in lines if line.startswith("0::")), ""))
    for folder in [group, *group.parents]:
        file = CGROUPS / folder / name
        if file.exists() and (words := file.read_text().split())[0].isdigit():
            yield [int(word) for word in words]
