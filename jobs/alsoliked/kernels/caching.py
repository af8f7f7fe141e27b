"""Numba's cache of compiled kernels, made safe across upgrades and quick to open."""

import hashlib
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys

SOURCES = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
EDITION = hashlib.sha256(SOURCES).hexdigest()[:12]


class _Files(CompileResultCacheImpl):  # type: ignore[misc]
    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        """Numba notices a change to a kernel's own file, but not to the files of the kernels that it calls."""
        return f"{super().get_filename_base(fullname, abiflags)}-{EDITION}"


class KernelCache(FunctionCache):  # type: ignore[misc]
    _impl_class = _Files

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own would first import all that compiling needs, which costs each process 0.4 s."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)
