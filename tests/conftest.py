import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["cluster_fixtures"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def test_data():
    """Public data sets and known-good outputs, which their terms keep out of this repository."""
    if "ALSOLIKED_TEST_DATA" not in os.environ:
        pytest.skip("ALSOLIKED_TEST_DATA does not name the folder of public data sets")
    return Path(os.environ["ALSOLIKED_TEST_DATA"]).resolve()
