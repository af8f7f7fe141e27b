"""`status` and `rollback`."""

from typing import Annotated, Literal

import typer

from alsoliked.cli import options
from alsoliked.cli.terminal import print_table, printable, say
from alsoliked.errors import PermanentError
from alsoliked.stages import PIPELINES
from alsoliked.store import Store
from alsoliked.store.pointer import roll_back
from alsoliked.store.records import Pointer, Start
from alsoliked.store.run_folder import RunFolder


def status(root: options.Root, config: options.Config = None) -> None:
    """List the runs, how long each stage took, and the current version."""
    settings = options.settings_from(config, out=root)
    stores = {
        store: runs
        for pipeline in PIPELINES.values()
        if (runs := (store := Store.of(settings, pipeline)).runs())
    }
    if not stores:
        raise PermanentError(f"{settings.out} holds no run.")
    for store, runs in stores.items():
        pointer, folders = store.pointer(), [RunFolder(store, name) for name in runs]
        current = f"the current version is {pointer.version}" if pointer else "nothing is published"
        stages = list(store.pipeline.stages)
        rows = [_row(run, runs[run.id], pointer) for run in folders]
        print_table(
            f"{store.pipeline.name.title()}: {current}",
            ["Date", "Started (UTC)", *stages, "Result"],
            rows,
            stages,
        )
        if failure := folders[-1].failure():
            print(
                printable(
                    f"\nThe latest run, in {folders[-1].location}, failed in {failure.task}:\n{failure.message}"
                )
            )


def _row(run: RunFolder, start: Start, pointer: Pointer | None) -> list[str]:
    manifests = map(run.manifest, run.store.pipeline.stages)
    if publication := run.publication():
        result = publication.version
        if pointer and result in (pointer.version, *pointer.withdrawn):
            result += " (current)" if result == pointer.version else " (rolled back)"
    elif failure := run.failure():
        result = f"failed in {failure.task}"
    else:
        result = "running or interrupted"
    timings = [f"{manifest.seconds:.1f} s" if manifest else "" for manifest in manifests]
    return [str(start.date), f"{start.started:%Y-%m-%d %H:%M}", *timings, result]


def rollback(
    root: options.Root,
    to: Annotated[
        str | None, typer.Option(metavar="VERSION", help="Go to this version, as `status` names it.")
    ] = None,
    pipeline: Annotated[
        Literal["recommendations", "cooccurrence"], typer.Option("--what")
    ] = "recommendations",
    config: options.Config = None,
) -> None:
    """Make the previous version current again. The next run moves on as usual."""
    version = roll_back(Store.of(options.settings_from(config, out=root), PIPELINES[pipeline]), to)
    say(f"The current version is now {version.id}.")
