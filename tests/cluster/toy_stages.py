"""Stages that misbehave on request, for testing what the engines do about it."""

import os
import sys
import time
from dataclasses import dataclass

import pyarrow as pa
from alsoliked.stages.contract import Keyed, Part, Stage


@dataclass
class Tally(Stage):
    """Adds up 0 to 599 by their last digit."""

    name = "tally"
    keys = 10

    def splits(self):
        return range(0, 600, 100)

    def map(self, split):
        assert "airflow" not in sys.modules
        print("This is no record.")
        for digit in range(10):
            yield Keyed(digit, pa.table({"n": range(split + digit, split + 100, 10)}))
        yield Part(f"seen/{split}.arrow", pa.table({"n": [split]}), {"rows": 100})

    def reduce(self, key, batches):
        total = sum(sum(batch["n"].to_pylist()) for batch in batches)
        yield Part(f"totals/{key}.arrow", pa.table({"total": [total]}))


@dataclass
class Broken(Tally):
    name = "broken"

    def map(self, split):
        return iter([{}["no such key"]])


@dataclass
class Endless(Tally):
    name = "endless"

    def map(self, split):
        (self.context.folder / "running").write(str(os.getpid()).encode())
        time.sleep(600)
        return iter(())
