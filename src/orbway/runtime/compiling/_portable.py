"""Kernels that run on other machines than the one that compiled them, for a wheel or a frozen game."""

import os
import platform
import subprocess
import sys
from pathlib import Path

_X86_64_V3 = "avx avx2 bmi bmi2 cx16 f16c fma lzcnt movbe popcnt sahf sse3 sse4.1 sse4.2 ssse3 xsave"
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")

CPU = "x86-64-v3" if _IS_X86 else "generic"
FEATURES = [f"+{feature}" for feature in _X86_64_V3.split()] if _IS_X86 else []
"""What a machine must have to run them."""


def gather(folder: Path) -> None:
    """Fill a folder as the package's own `kernels` is filled. A process of its own compiles what the cache lacks."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    variables |= {"NUMBA_CPU_NAME": CPU, "NUMBA_CPU_FEATURES": ",".join(FEATURES), "NUMBA_DISABLE_INTEL_SVML": "1"}
    subprocess.run([sys.executable, "-m", __name__, str(folder)], env=variables, check=True)


def _copy_all(folder: Path) -> None:
    from orbway.runtime.compiling import _cache, _catalogue, _supply

    _supply.prepare(_catalogue.groups())
    for group in _catalogue.groups():
        for entry in _catalogue.entries(group):
            code = _cache.read(entry.file_name)
            if code is None:
                sys.exit(f"Kernels can't be kept in {_cache.cache_folder()}. Name another place in ORBWAY_CACHE_DIR.")
            _cache.write(entry.file_name, code, folder / _cache.shipped_folder().name)


if __name__ == "__main__":
    _copy_all(Path(sys.argv[1]))
