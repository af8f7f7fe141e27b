import logging
import os
import signal
import sys
from collections import namedtuple
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis.internal.conjecture import providers

pytest_plugins = ["cluster_fixtures"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=20,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis also draws literals from whichever modules are loaded, which would undo the seed.
providers._get_local_constants = lambda: providers._local_constants

Called = namedtuple("Called", "code out err")


@pytest.fixture(scope="session")
def test_data():
    """Public data sets and known-good outputs, which their terms keep out of this repository."""
    if "ALSOLIKED_TEST_DATA" not in os.environ:
        pytest.skip("ALSOLIKED_TEST_DATA does not name the folder of public data sets")
    return Path(os.environ["ALSOLIKED_TEST_DATA"]).resolve()


@pytest.fixture
def cli(capfd, monkeypatch):
    """Call the command line in this process, which saves starting Python. Gives exit code, output and errors."""
    from alsoliked.cli import main

    def call(*words):
        monkeypatch.setattr("sys.argv", ["alsoliked", *map(str, words)])
        log = logging.getLogger("alsoliked")
        monkeypatch.setattr(log, "handlers", [])
        pipe_handler = signal.getsignal(signal.SIGPIPE)
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        signal.signal(signal.SIGPIPE, pipe_handler)
        sys.stdout.flush()
        return Called(ended.value.code or 0, *capfd.readouterr())

    return call
