"""Bounding disk use. Only files that a record of ours names, and attempt folders, are ever deleted."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from alsoliked.store import BusyError, Store, locked
from alsoliked.store.records import Version
from alsoliked.store.run_folder import RunFolder

RERUNNABLE_RUNS = 2
"""How many of the latest published runs keep their stages' output, for `inspect` and for clearing a task."""
GRACE = timedelta(days=7)
"""How long an unpublished run stays once a later run has published its date."""


def prune(store: Store, keep: int, busy: str) -> None:
    """`busy` is the run whose lock the caller holds."""
    with locked(store.root):
        versions = store.versions()
        by_time = sorted(versions, key=lambda version: version.published)
        pointer = store.pointer()
        protected = {pointer.version, *pointer.earlier[:1]} if pointer else set()
        # By date and by time of publishing, so that a backfill and the nightly runs never evict each other.
        kept = protected | {version.id for version in versions[-keep:] + by_time[-keep:]}
        rerunnable = {busy, *(version.run for version in by_time[-RERUNNABLE_RUNS:])}
        rerunnable |= {version.run for version in versions if pointer and version.id == pointer.version}
        for version in versions:
            if version.id not in kept:
                folder = store.version_folder(version.id)
                (folder / "version.json").move_to(folder / "expired.json")
        for expired in store.records("versions", "expired.json", Version).values():
            _remove_version(store, expired)

    runs = store.runs()
    with_version = {version.run for version in versions if version.id in kept}
    published = {name for name in runs if RunFolder(store, name).publication()}
    for name, start in runs.items():
        superseded = any(
            runs[other].date == start.date and runs[other].started > start.started for other in published
        )
        abandoned = superseded and datetime.now(UTC) - start.started > GRACE
        if name not in rerunnable and (name in published or abandoned):
            with suppress(BusyError):
                _empty(RunFolder(store, name), forget=name not in with_version, abandoned=abandoned)


def _empty(run: RunFolder, *, forget: bool, abandoned: bool) -> None:
    if not forget and not run.attempts(run.tasks):
        return
    with locked(run.location, wait_seconds=0):
        if not abandoned and not run.publication():  # Someone has just cleared one of its tasks.
            return
        for attempt in run.attempts(run.tasks):
            attempt.remove()
        if forget:
            (run.location / "bad-rows.jsonl").remove()
            run.remove_records([*run.tasks[:-1], "failure"])
            run.remove_records(["run"])
            run.remove_records(["publish"])
    if forget:
        (run.location / ".alsoliked.lock").remove()
        run.location.remove_if_empty()


def _remove_version(store: Store, version: Version) -> None:
    folder = store.version_folder(version.id)
    for file in version.files:
        (folder / file.path).remove()
    for table in store.pipeline.published:
        (folder / table).remove_if_empty()
    (folder / "expired.json").remove()
    folder.remove_if_empty()
