"""`status` and `rollback`."""

import shlex
from typing import Annotated, Literal

import typer

from alsoliked.cli import options
from alsoliked.cli.terminal import print_table, printable, say
from alsoliked.errors import AlsolikedError, PermanentError
from alsoliked.settings.deliver import DeliverSettings
from alsoliked.stages import PIPELINES, RECOMMENDATIONS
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
            heading = f"The latest run, in {folders[-1].location}, failed in {failure.task}"
            print(printable(f"\n{heading}:\n{failure.message}"))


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
    """Make the previous version current again, in the store and in every database that it was delivered to.

    The next run moves on as usual.
    """
    settings = options.settings_from(config, out=root)
    store = Store.of(settings, PIPELINES[pipeline])
    say(f"The current version is now {roll_back(store, to).id}.")
    if store.pipeline is RECOMMENDATIONS:
        _redeliver(store, settings.deliver)


def _redeliver(store: Store, configured: DeliverSettings) -> None:
    from alsoliked.delivery import deliver, resolved, targets

    # Each database, and the store that it was last loaded from.
    databases = {target.database: target.store for target in targets.remembered(store)}
    databases |= {resolved(configured): str(store.root)} if configured.url else {}
    problems = []
    for database, source in databases.items():
        try:
            if source != str(store.root):  # Trying things on a copy must not reach the original's readers.
                raise PermanentError(f"It was loaded from {source}, of which this store may be a copy.")
            say(deliver(store, database))
        except AlsolikedError as error:
            command = ["export", str(store.root), f"--to={database.url}", f"--prefix={database.prefix}"]
            problems.append(
                f"The store is rolled back, but a database is not. {error}\n"
                f"Do not roll back again. To load it, run: alsoliked {shlex.join(command)}\n"
                f"If it is no longer in use, delete {targets.record_of(store, database)}."
            )
    if problems:
        raise AlsolikedError("\n\n".join(problems))
