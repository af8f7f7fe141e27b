"""Arguments that several commands share."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from alsoliked.settings import EngineName, RecipeName, Settings
from alsoliked.settings.loading import load_settings, parse_assignments


def _date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a date such as 2027-01-31.") from None


def date_option(help_text: str) -> object:
    return typer.Option("--date", parser=_date, metavar="YYYY-MM-DD", help=help_text)


Inputs = Annotated[
    list[str] | None,
    typer.Argument(metavar="INPUT...", help="Files, folders or globs; local, or hdfs:// URIs."),
]
Root = Annotated[str, typer.Argument(metavar="ROOT", help="The store: what `--out` was.")]
Out = Annotated[
    str | None, typer.Option(metavar="ROOT", help="The folder or hdfs:// URI for runs and results.")
]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of settings.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any setting, such as `input.user=CustomerID`."),
]
Recipe = Annotated[
    RecipeName | None,
    typer.Option(
        metavar="NAME", help="`auto` (the default), `ridge`, `walk`, `cosine`, `classic`, or a `mahout-` one."
    ),
]
Top = Annotated[int | None, typer.Option(metavar="N", help="The length of each list; 10 unless set.")]
Engine = Annotated[EngineName | None, typer.Option(help="Where the stages run; `local` unless set.")]
RunDate = Annotated[date | None, date_option("Read only data up to this UTC day, and publish under it.")]
LatestRunDate = Annotated[date | None, date_option("Take the latest run for this date.")]
VersionDate = Annotated[
    date | None, date_option("Use what was published for this date, not the current version.")
]


def settings_from(
    config: Path | None,
    assignments: list[str] | None = None,
    inputs: list[str] | None = None,
    **options: object,
) -> Settings:
    """Options win over `--set`, which wins over the config file."""
    given = {
        key: value for key, value in (options | {"input.paths": inputs or None}).items() if value is not None
    }
    return load_settings(config, parse_assignments(assignments or []) | given)
