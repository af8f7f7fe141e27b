"""From a TOML file and `KEY=VALUE` overrides to checked settings."""

import difflib
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from alsoliked.errors import SettingsError
from alsoliked.settings import Settings
from alsoliked.settings.deliver import SQLITE


def load_settings(config: str | Path | None = None, overrides: Mapping[str, object] = {}) -> Settings:
    """Read a config file, then apply overrides keyed like `input.user`. An override of None is no override."""
    from_file = _read_config(Path(config)) if config else {}
    given = {key: _checked(key, value, Path()) for key, value in overrides.items() if value is not None}
    tables: dict[str, Any] = {}
    for key, value in (from_file | given).items():
        *section, name = key.split(".", 1)
        table = tables.setdefault(section[0], {}) if section else tables
        if isinstance(value, dict):
            table.setdefault(name, {}).update(value)
        elif "." in name:
            name, entry = name.split(".", 1)
            table.setdefault(name, {})[entry] = value
        else:
            table[name] = value
    return msgspec.convert(tables, Settings)


def parse_assignments(assignments: Iterable[str]) -> dict[str, object]:
    """Turn `KEY=VALUE` words into overrides."""
    overrides: dict[str, object] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise SettingsError(f"--set takes KEY=VALUE, such as top=20, not {assignment!r}.")
        try:
            overrides[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:  # Text needs no quotes on the command line.
            overrides[key.strip()] = text
    return overrides


def _fields(section: inspect.Type, prefix: str = "") -> Iterator[tuple[str, inspect.Type]]:
    assert isinstance(section, inspect.StructType)
    for field in section.fields:
        if isinstance(field.type, inspect.StructType):
            yield from _fields(field.type, f"{field.name}.")
        else:
            yield prefix + field.name, field.type


KEYS = dict(_fields(inspect.type_info(Settings)))
"""Every setting's type, by its dotted key."""


def _read_config(path: Path) -> dict[str, object]:
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
        return {key: _checked(key, value, path.parent) for key, value in _flatten(document)}
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, SettingsError) as error:
        raise SettingsError(f"{path}: {error}") from None


def _flatten(table: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _checked(key: str, value: Any, folder: Path) -> object:
    """One setting's value in its proper type, with paths made absolute."""
    if isinstance(KEYS.get(".".join(key.split(".")[:2])), inspect.DictType) and key not in KEYS:
        return str(value).lower() if isinstance(value, bool) else str(value)  # A Hadoop or Spark property.
    if key not in KEYS:
        names = {name.rpartition(".")[2]: name for name in reversed(KEYS)} | {name: name for name in KEYS}
        nearest = difflib.get_close_matches(key.lower(), names, n=1, cutoff=0)[0]
        raise SettingsError(f"There is no setting {key!r}. Did you mean {names[nearest]!r}?")

    kinds = list(_alternatives(KEYS[key]))
    if isinstance(kinds[0], inspect.VarTupleType) and isinstance(value, str | Path):
        value = [value]
    if any(isinstance(kind, inspect.Metadata) for kind in kinds):  # Only `FilePath` has metadata.
        many = isinstance(value, list | tuple)
        value = [_anchored(path, folder) for path in value] if many else _anchored(value, folder)

    *section, name = key.split(".")
    try:
        msgspec.convert({section[0]: {name: value}} if section else {name: value}, Settings)
    except msgspec.ValidationError as error:
        choices = [
            repr(choice) for kind in kinds if isinstance(kind, inspect.LiteralType) for choice in kind.values
        ]
        reason = f"it takes one of {', '.join(choices)}" if choices else str(error).partition(" - at ")[0]
        reason = "it takes a size such as 512MB or 2GB" if key == "memory" else reason
        raise SettingsError(f"{key} cannot be {value!r}: {reason[0].lower()}{reason[1:]}.") from None
    return value


def _alternatives(kind: inspect.Type) -> Iterator[inspect.Type]:
    yield kind
    if isinstance(kind, inspect.UnionType):
        yield from kind.types
    elif isinstance(kind, inspect.VarTupleType):
        yield kind.item_type


def _anchored(path: object, folder: Path) -> object:
    if str(path).startswith(SQLITE):
        return f"{SQLITE}{_anchored(str(path).removeprefix(SQLITE), folder)}"
    if not isinstance(path, str | Path) or not path or "://" in str(path):
        return path
    return str((folder / Path(path).expanduser()).absolute())
