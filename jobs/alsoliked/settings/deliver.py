"""The `[deliver]` table."""

import re
from urllib.parse import unquote

from alsoliked.errors import SettingsError
from alsoliked.settings.section import FilePath, Section

SQLITE = "sqlite:///"
POSTGRES = ("postgresql://", "postgres://")


class DeliverSettings(Section, frozen=True):
    """The database that gets the current lists."""

    url: FilePath | None = None
    """`postgresql://user@host/database`, `sqlite:///relative.db` or `sqlite:////absolute.db`."""
    prefix: str = "alsoliked_"
    """What the tables' names start with. Pipelines that share a database each need their own."""

    def __post_init__(self) -> None:
        # No message repeats the URL, which may hold the very password that it is refused for.
        if not re.fullmatch(r"[ -~]{0,40}", self.prefix):  # PostgreSQL silently cuts names at 63 bytes.
            raise SettingsError("deliver.prefix takes at most 40 printable ASCII characters.")
        if self.url is None or (self.url.startswith(SQLITE) and self.url != SQLITE):
            return
        if re.search(r"(?is)://.*:.*@|password\s*=", unquote(self.url)):
            raise SettingsError(
                "The database's URL must not hold a password. Put it in PGPASSWORD or ~/.pgpass, "
                "or in the Airflow connection that airflow.deliver_connection names."
            )
        if not self.url.startswith(POSTGRES):
            raise SettingsError(
                "The database's URL must look like postgresql://user@host/database or sqlite:///file.db."
            )
