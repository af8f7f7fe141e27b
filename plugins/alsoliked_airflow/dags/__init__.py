"""The project's DAG files as modules, so that a user's own DAG file can call their functions."""

from alsoliked_airflow.bundled import DAGS

__path__ = [str(DAGS)]
