"""Helpers that many test files share."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parent.parent
ALSOLIKED = str(Path(sys.executable).with_name("alsoliked"))


def needs(present, what):
    """Skip without something that a laptop may lack. CI must have everything."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def command(*words, **options):
    """Run the installed command in a process of its own."""
    return subprocess.run([ALSOLIKED, *map(str, words)], capture_output=True, text=True, **options)
