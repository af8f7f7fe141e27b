"""What every table of the config file is built from."""

from typing import Annotated

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=1, le=1_000_000_000)]
Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0, le=1e12)]
Exponent = Annotated[float, Meta(ge=-2, le=2)]

FilePath = Annotated[str, Meta(min_length=1, description="path")]
"""A local path or an `hdfs://` URI. In a config file, a relative path starts at the file's folder."""


class Section(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of settings."""
