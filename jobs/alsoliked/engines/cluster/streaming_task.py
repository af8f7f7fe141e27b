"""The command that Hadoop Streaming runs: `python -m alsoliked.engines.cluster.streaming_task PHASE ADDRESS`.

A mapper reads its own number. Batches cross the shuffle as `rawbytes`, and reports leave the job as lines.
"""

import os
import struct
import sys
import threading
import time
from collections.abc import Iterator
from typing import BinaryIO

from alsoliked.engines.cluster.worker import Record, mapper, reducer

RAW_HEADER = struct.Struct(">iii")
"""The key's length, the key, and the value's length."""
KEY_BYTES = 4
HEARTBEAT_SECONDS = 30


def main(phase: str, address: str) -> None:
    threading.Thread(target=_keep_alive, daemon=True).start()
    if phase == "reduce":
        records = reducer(address, int(os.environ["mapreduce_task_partition"]), _read(sys.stdin.buffer))  # noqa: SIM112
    else:
        records = mapper(address, int(sys.stdin.read().split()[-1]))
    with os.fdopen(os.dup(1), "wb") as output:
        os.dup2(2, 1)  # Nothing that a library prints can pass for a record.
        for key, value in records:
            if phase == "map":
                output.writelines([RAW_HEADER.pack(KEY_BYTES, key, len(value)), value])
            else:
                output.writelines([value, b"\n"])


def _read(stream: BinaryIO) -> Iterator[Record]:
    while header := stream.read(RAW_HEADER.size):
        _, key, size = RAW_HEADER.unpack(header)
        yield key, stream.read(size)


def _keep_alive() -> None:
    """Hadoop kills a task that has been silent for ten minutes."""
    while True:
        time.sleep(HEARTBEAT_SECONDS)
        print("reporter:status:working", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # Everything is written, and unloading the libraries would take a while.
