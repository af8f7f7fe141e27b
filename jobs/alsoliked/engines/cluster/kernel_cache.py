"""Where Numba keeps compiled kernels on a YARN node.

The kernels arrive compiled, but YARN unpacks them read-only and Numba ignores a cache that it cannot write.
So tasks share a copy in their user's folder on the node. A node with another processor adds to it once.
"""

import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

from numba.core.caching import InTreeCacheLocator


class NodeLocator(InTreeCacheLocator):  # type: ignore[misc]
    def get_cache_path(self) -> str:
        return str(_writable_copy(Path(super().get_cache_path())))


@cache
def _writable_copy(shipped: Path) -> Path:
    user_folder = os.environ.get("LOCAL_USER_DIRS", ".").split(",")[0]
    copy = Path(user_folder, os.environ["ALSOLIKED_CODE"], shipped.parent.name).absolute()
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=copy.parent))
        for file in shipped.glob("*.nb[ic]"):
            shutil.copyfile(file, draft / file.name)
        try:
            draft.rename(copy)
        except OSError:  # Another task was quicker.
            shutil.rmtree(draft)
    return copy
