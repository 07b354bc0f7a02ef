"""Kernels that run on other machines than the one that compiled them, for a wheel or a frozen game."""

import os
import subprocess
import sys
from pathlib import Path

from orbway.runtime.compiling import _cache, _catalogue, _supply


def gather(folder: Path) -> None:
    """Fill a folder as the package's own `kernels` is filled. A process of its own compiles what the cache lacks."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    variables |= {
        "NUMBA_CPU_NAME": _cache.PORTABLE_CPU,
        "NUMBA_CPU_FEATURES": ",".join(_cache.PORTABLE_FEATURES),
        "NUMBA_DISABLE_INTEL_SVML": "1",
    }
    subprocess.run([sys.executable, "-m", __name__, str(folder)], env=variables, check=True)


def _copy_all(folder: Path) -> None:
    _supply.prepare(_catalogue.groups())
    for group in _catalogue.groups():
        for entry in _catalogue.entries(group):
            code = _cache.read(entry.file_name)
            if code is None:
                sys.exit(f"Kernels can't be kept in {_cache.cache_folder()}. Name another place in ORBWAY_CACHE_DIR.")
            _cache.write(entry.file_name, code, folder / _cache.shipped_folder().name)


if __name__ == "__main__":
    _copy_all(Path(sys.argv[1]))
