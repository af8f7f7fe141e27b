"""The `[hdfs]` and `[cluster]` tables."""

from alsoliked.settings.section import Section


class HdfsSettings(Section, frozen=True):
    """How to reach HDFS."""


class ClusterSettings(Section, frozen=True):
    """How to submit jobs."""
