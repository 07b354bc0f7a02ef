"""A copy of the package with nothing but its compiler, for kernels of a test's own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import orbway


class SmallPackage:
    def __init__(self, folder, **variables):
        source, self._folder, self.cache = Path(orbway.__file__).parent, folder, folder / "cache"
        for package in ("base", "runtime"):
            shutil.copytree(source / package, folder / "orbway" / package, ignore=shutil.ignore_patterns("kernels"))
        self.write("__init__.py", "")
        self.write("runtime/compiling/catalogue.json", '{"types": {}}')
        self._variables = os.environ | {"ORBWAY_CACHE_DIR": str(self.cache), "NUMBA_BOUNDSCHECK": "0", **variables}

    def write(self, name, text):
        (self._folder / "orbway" / name).write_text(text)

    def run(self, program, *arguments, stderr=subprocess.PIPE, **variables):
        """The words that it prints, or its errors if it fails."""
        command = [sys.executable, "-B", "-c", program, *map(str, arguments)]
        result = subprocess.run(
            command, cwd=self._folder, env=self._variables | variables, stdout=subprocess.PIPE, stderr=stderr, text=True
        )
        return result.stdout.split() if result.returncode == 0 else result.stderr
