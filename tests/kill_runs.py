"""Kill runs at random moments, and check what readers and reruns get: `python tests/kill_runs.py 200`."""

import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from support import published, random_log, run, write_log

SETTINGS = {"recipe": "cosine", "partitions": 3, "keep": 1}
TABLES = ("recommendations", "similar", "popular")


def snapshot(root):
    return [published(root, table).rows() for table in TABLES]


def victim(log, root):
    """Loads its kernels first, so that the kill lands in the run and not in start-up."""
    run(log, f"{root}-rehearsal", **SETTINGS)
    print("ready", flush=True)
    run(log, root, **SETTINGS)


def kill_runs(count, folder, seed=0):
    """How often the reader saw the old version, and how often the new one."""
    chance, root, seen = random.Random(seed), folder / "out", Counter()
    run(write_log(folder / "first.csv", random_log(seed)), root, **SETTINGS)
    for number in range(1, count + 1):
        log, old = write_log(folder / f"{number}.csv", random_log(seed + number)), snapshot(root)
        began = time.perf_counter()
        run(log, folder / "undisturbed", **SETTINGS)
        duration, new = time.perf_counter() - began, snapshot(folder / "undisturbed")
        with subprocess.Popen([sys.executable, __file__, log, root], stdout=subprocess.PIPE) as process:
            assert process.stdout.readline() == b"ready\n"
            time.sleep(chance.uniform(0, 1.2 * duration))
            process.kill()
        assert snapshot(root) in (old, new) and old != new
        seen["old" if snapshot(root) == old else "new"] += 1
        run(log, root, **SETTINGS)
        assert snapshot(root) == new
    assert len(list(root.glob("versions/*"))) <= 3 and len(list(root.glob("runs/*/sum-*"))) <= 2
    return seen


if __name__ == "__main__":
    if len(sys.argv) == 3:
        victim(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            print("Readers saw:", dict(kill_runs(int(sys.argv[1]), Path(scratch))))
