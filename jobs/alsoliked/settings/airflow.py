"""The `[airflow]` table."""

from alsoliked.settings.section import Section


class AirflowSettings(Section, frozen=True):
    """How the DAGs are scheduled."""
