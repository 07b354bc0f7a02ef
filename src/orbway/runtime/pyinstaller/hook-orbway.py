"""Puts into a frozen game the modules that Orbway imports on first use, its data, and every kernel, compiled."""

import shutil
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.config import CONF
from PyInstaller.utils.hooks import collect_data_files, collect_submodules

from orbway.runtime.compiling._portable import gather

_GEO = ("rasterio", "pyproj", "pyogrio", "shapely", "contourpy", "netCDF4", "cftime", "attr", "attrs")
"""The geo extra, and what it needs. They are imported by name or by compiled code, unseen by PyInstaller."""
_UNUSED = {"tests", "conftest", "testing", "rio", "plot", "plotting", "util", "pyinstaller"}

_kernels = Path(CONF["workpath"], "orbway-kernels")
shutil.rmtree(_kernels, ignore_errors=True)
gather(_kernels)

hiddenimports = []
datas = [(str(_kernels), "orbway/runtime/compiling/kernels")]
for _package in ("orbway", *filter(find_spec, _GEO)):
    hiddenimports += collect_submodules(_package, lambda name: _UNUSED.isdisjoint(name.split(".")))
    datas += collect_data_files(_package, excludes=["runtime/compiling/kernels", "tests", "**/*.pyx", "**/*.pxd"])
