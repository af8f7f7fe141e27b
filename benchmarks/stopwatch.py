"""Timing whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
ALSOLIKED = Path(sys.executable).with_name("alsoliked")
SLOWING = ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")


class Timing(NamedTuple):
    seconds: float
    gigabytes: float
    """Peak resident memory."""
    log: str
    """What the process wrote to standard error."""

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def timed(*command: object) -> Timing:
    environment = {name: value for name, value in os.environ.items() if name not in SLOWING}
    with tempfile.TemporaryFile() as errors:
        os.sync()  # Nobody pays for writing out what the one before left in the cache.
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), env=environment, stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, status
        errors.seek(0)
        log = errors.read().decode()
    if status:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{log}")
    return Timing(seconds, usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20), log)


def shape_file(name: str) -> Path:
    """Generated in a process of its own, since a child's peak memory starts at its parent's."""
    made = subprocess.run(
        [sys.executable, HERE / "shapes.py", name], check=True, stdout=subprocess.PIPE, text=True
    )
    return Path(made.stdout.strip())


def warm_up() -> None:
    """Kernels compile once for an installation, so that is not part of a run's time."""
    timed(sys.executable, "-c", "from alsoliked.pipeline.warmup import compile_kernels; compile_kernels()")
