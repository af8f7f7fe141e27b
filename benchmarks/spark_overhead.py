"""What Spark adds to the local engine, beyond starting a session for each stage."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyspark

from alsoliked.engines.spark import QUICK_JVM
from alsoliked.stages import RECOMMENDATIONS
from shapes import SHAPES, ratings_file

EMPTY_SESSION = """
from pyspark import SparkContext
with SparkContext() as spark:
    spark.parallelize([0], 1).map(abs).collect()
"""
"""Starts the driver and one Python worker, and does nothing with them."""


def seconds(*command: object) -> float:
    environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True, env=environment)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=SHAPES, default="films")
    ratings = ratings_file(parser.parse_args().shape)
    run = [Path(sys.executable).with_name("alsoliked"), "run", ratings, "--recipe", "cosine"]
    submit = [Path(pyspark.__file__).with_name("bin") / "spark-submit", "--driver-java-options", QUICK_JVM]
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "empty.py")
        script.write_text(EMPTY_SESSION)
        local = min(seconds(*run, "--out", f"{folder}/local-{turn}") for turn in range(2))
        sessions = sum(seconds(*submit, script) for _ in RECOMMENDATIONS.stages)
        spark = seconds(*run, "--out", f"{folder}/spark", "--engine", "spark")
    print(f"local {local:.1f} s, Spark {spark:.1f} s, five empty sessions {sessions:.1f} s")
    print(f"{(spark - sessions) / local:.1f}x the local engine, plus start-up")


if __name__ == "__main__":
    main()
