"""`report`."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from alsoliked.cli import options
from alsoliked.stages import RECOMMENDATIONS
from alsoliked.store.run_folder import latest_run


def report(
    root: options.Root,
    day: options.LatestRunDate = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write it; a new temporary file unless set.")
    ] = None,
    config: options.Config = None,
) -> None:
    """Write the latest run's report as one HTML file, print its path, and on a terminal open it."""
    import webbrowser

    from alsoliked.report import render

    run = latest_run(options.settings_from(config, out=root), [RECOMMENDATIONS], day)
    page = render(run)
    file = out or Path(tempfile.mkdtemp(prefix="alsoliked-"), f"report-{run.id}.html")
    file.write_text(page, "utf-8")
    print(file, flush=True)
    if sys.stdout.isatty():
        webbrowser.open(file.resolve().as_uri())
