"""Which files make up the input, and which day each belongs to."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from fnmatch import fnmatchcase

import msgspec

from alsoliked.reading.source import InputFile
from alsoliked.settings import Settings
from alsoliked.storage import Entry, Location, locate

WILDCARD = re.compile(r"[*?]|\[.+\]")
UNFINISHED = re.compile(r"[._]|~\$|.*(\._COPYING_|\.tmp|\.part|\.partial|\.inprogress|\.crdownload|~)$")
PAPERWORK = re.compile(r"(?i)(readme|licen[cs]e)(\.|$)|.*\.(md|md5|sha\d*|crc|toml)$")
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
DATE = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?:[-_./](\d\d)[-_./](\d\d)|(\d\d)(\d\d)|/month=(\d\d?)/day=(\d\d?))(?!\d)"
)


@dataclass(frozen=True)
class Found:
    location: Location
    entry: Entry
    trail: str
    """The part of the path that may hold a date."""

    @property
    def day(self) -> date | None:
        for match in DATE.finditer(UUID.sub("", self.trail)):
            with suppress(ValueError):
                return date(*map(int, filter(None, match.groups())))
        return None

    def as_input(self) -> InputFile:
        return InputFile(str(self.location), self.entry.size, self.entry.stamp, self.day)


def find_files(settings: Settings, path: str) -> list[Found]:
    """The finished data files that a file's name, a folder or a glob stands for."""
    location = locate(path, settings.hdfs)
    pattern: list[str] = []
    while (entry := location.stat()) is None and WILDCARD.search(str(location)):
        pattern.insert(0, location.name)
        location = location.parent
    if entry is None or (pattern and not entry.is_folder):
        return []
    # Above what was named, only a `key=value` folder is a partition: `/backup-2020-01-01/logs` is not dated.
    trail = "/".join(part for part in str(location).split("/") if "=" in part)
    if not entry.is_folder:
        return [Found(location, entry, f"{trail}/{location.name}")]
    others = [settings.out, settings.input.catalogue, *msgspec.structs.astuple(settings.rules)]
    ours = {str(locate(other, settings.hdfs)) for other in others if isinstance(other, str)}
    return list(dict.fromkeys(_search(location, pattern, trail, ours)))


def _search(folder: Location, pattern: Sequence[str], trail: str, ours: set[str]) -> Iterator[Found]:
    wanted, *deeper = pattern or ["*"]
    if wanted == "**" and deeper:
        yield from _search(folder, deeper, trail, ours)
        deeper = list(pattern)
    for entry in folder.entries():
        name, child = entry.name, folder / entry.name
        skipped = UNFINISHED.match(name) or PAPERWORK.match(name) or not fnmatchcase(name, wanted)
        if (skipped and name != wanted) or str(child) in ours:
            continue
        if entry.is_folder:
            yield from _search(child, deeper, f"{trail}/{name}", ours)
        elif not deeper:
            yield Found(child, entry, f"{trail}/{name}")


def missing_input(settings: Settings, day: date, *, need_success: bool = False) -> str | None:
    """What the run for `day` still waits for, or None when it can start."""
    dated: list[Found] = []
    for path in settings.input.paths:
        if not (found := find_files(settings, path)):
            return f"There is no input at {path} yet."
        dated += [file for file in found if file.day]
    if not dated or not settings.input.wait_for_partition:
        return None
    if not (due := [file for file in dated if file.day == day]):
        latest = max(file.day for file in dated if file.day)
        return f"{', '.join(settings.input.paths)} has no partition for {day} yet. The latest is {latest}."
    for file in due if need_success else []:
        if (folders := _partition_folders(file)) and not any((at / "_SUCCESS").stat() for at in folders):
            return f"{folders[-1]} has no _SUCCESS file yet, so it may be incomplete."
    return None


def _partition_folders(file: Found) -> list[Location]:
    """The file's folders, innermost first, as far out as the one that gives it its date."""
    folders = []
    while (file := Found(file.location.parent, file.entry, file.trail.rpartition("/")[0])).day:
        folders.append(file.location)
    return folders
