"""Puts into a frozen game the modules that Orbway imports on first use, its data, and every kernel, compiled."""

import shutil
from pathlib import Path

from PyInstaller.config import CONF
from PyInstaller.utils.hooks import collect_data_files, collect_submodules

from orbway.runtime.compiling._portable import gather

_kernels = Path(CONF["workpath"], "orbway-kernels")
shutil.rmtree(_kernels, ignore_errors=True)
gather(_kernels)

hiddenimports = collect_submodules("orbway", lambda name: not name.startswith("orbway.runtime.pyinstaller"))
datas = [
    *collect_data_files("orbway", excludes=["runtime/compiling/kernels"]),
    (str(_kernels), "orbway/runtime/compiling/kernels"),
]
