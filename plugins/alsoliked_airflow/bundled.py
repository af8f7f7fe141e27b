"""Where the DAG files and the sample are: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_CHECKOUT = _PACKAGE.parent.parent
_IS_WHEEL = (_PACKAGE / "sample_data").is_dir()

DAGS = (_PACKAGE if _IS_WHEEL else _CHECKOUT) / "dags"
SAMPLE_CONFIG = (_PACKAGE if _IS_WHEEL else _CHECKOUT / "include") / "sample_data" / "alsoliked.toml"
SAMPLE_RESULTS = "sample-results"
"""The folder in Airflow's home that the sample's results go to."""
