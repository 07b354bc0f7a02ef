"""Machine code on disk: what a wheel carries, and the user's cache.

A file holds one kernel for one signature, and is named for all that went into it, so none is ever out of date. The
cache only ever saves time: what can't be read or written is compiled.
"""

import functools
import os
import pickle
import platform
import re
import shutil
import time
import zlib
from contextlib import suppress
from pathlib import Path

import numba
import platformdirs

from orbway.runtime.compiling._fingerprint import short_hash
from orbway.runtime.compiling._numba import MachineCode, cpu_in_use, settings_in_use

_X86_64_V3 = "avx avx2 bmi bmi2 cx16 f16c fma lzcnt movbe popcnt sahf sse3 sse4.1 sse4.2 ssse3 xsave"
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
PORTABLE_CPU = "x86-64-v3" if _IS_X86 else "generic"
PORTABLE_FEATURES = [f"+{feature}" for feature in _X86_64_V3.split()] if _IS_X86 else []
"""What a machine must have to run the kernels that are shipped."""
SHIPPED = Path(__file__).with_name("kernels")
SUFFIX = ".kernel"
_REVISION = 1
"""Goes up with a change to these files' format, or to the way that `_numba.py` compiles."""
_CHECKSUM_BYTES = 4
_DAY = 86_400
_STALE_DAYS = 30


def shipped_folder() -> Path:
    return SHIPPED / short_hash((_REVISION, settings_in_use(), PORTABLE_CPU))


@functools.cache
def cache_folder() -> Path:
    """One for each kind of CPU, since machines may share a home."""
    root = os.environ.get("ORBWAY_CACHE_DIR") or os.environ.get("NUMBA_CACHE_DIR")
    config = numba.config
    machine = short_hash((_REVISION, settings_in_use(), cpu_in_use(), int(config.OPT), config.USING_SVML))
    return Path(root or platformdirs.user_cache_dir("orbway"), "checked" if config.BOUNDSCHECK else "fast", machine)


@functools.cache
def _folders() -> tuple[Path, ...]:
    fits = set(PORTABLE_FEATURES) <= set(cpu_in_use()[2].split(","))
    return (shipped_folder(), cache_folder()) if fits else (cache_folder(),)


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)


def read(name: str) -> MachineCode | None:
    for folder in _folders():
        with suppress(OSError):
            path = folder / (name + SUFFIX)
            content = path.read_bytes()
            # Damaged machine code would unpickle, and then crash the process.
            if any(content) and content[:_CHECKSUM_BYTES] == _checksum(content[_CHECKSUM_BYTES:]):
                if folder == cache_folder():
                    _mark_used(path)
                return MachineCode(*pickle.loads(content[_CHECKSUM_BYTES:]))
    return None


def holds(name: str) -> bool:
    return any(os.path.exists(folder / (name + SUFFIX)) for folder in _folders())


def write(name: str, code: MachineCode, folder: Path | None = None) -> None:
    folder = folder or cache_folder()
    content, partial = pickle.dumps(tuple(code)), folder / f"{name}.{os.getpid()}"
    with suppress(OSError):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(_checksum(content) + content)
            partial.replace(folder / (name + SUFFIX))
        finally:
            partial.unlink(missing_ok=True)


def _mark_used(path: Path) -> None:
    with suppress(OSError):
        if time.time() - path.stat().st_mtime > _DAY:
            path.touch()


@functools.cache
def prune() -> None:
    """Remove what no program has used for a month, from the folders of every machine and release."""
    oldest = time.time() - _STALE_DAYS * _DAY
    root = cache_folder().parents[1]
    # The root may be a folder that the user keeps other things in.
    for folder in (*root.glob("fast/*"), *root.glob("checked/*")):
        if re.fullmatch("[0-9a-f]{16}", folder.name) and not folder.is_symlink():
            with suppress(OSError):
                for path in folder.iterdir():
                    if path.lstat().st_mtime < oldest:
                        shutil.rmtree(path) if path.is_dir() else path.unlink()
                folder.rmdir()
