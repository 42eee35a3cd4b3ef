"""The processor's name, and which of its cores a measurement runs on."""

import contextlib
import os
import pathlib
import platform
import re
from collections.abc import Iterator


def processor_name() -> str:
    found = re.search(r"model name\s*: (.*)", pathlib.Path("/proc/cpuinfo").read_text())
    return found[1] if found else platform.machine()


def usable_cpus() -> list[int]:
    """One CPU of each core that this process may use, and only then their siblings."""
    allowed = sorted(os.sched_getaffinity(0))
    first_of_core: dict[str, int] = {}
    for cpu in allowed:
        siblings = pathlib.Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        first_of_core.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return sorted(allowed, key=lambda cpu: cpu not in first_of_core.values())


def pinned(threads: int) -> contextlib.AbstractContextManager[None]:
    """Processes started meanwhile get `threads` CPUs, the same ones each time."""
    return on_cpus(usable_cpus()[:threads])


@contextlib.contextmanager
def on_cpus(cpus: list[int]) -> Iterator[None]:
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
