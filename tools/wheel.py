"""`make wheel`: writes to dist/ a wheel that carries its kernels, compiled."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from orbway.runtime.compiling._portable import gather

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as kernels:
        gather(Path(kernels))
        command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist", "."]
        subprocess.run(command, env=os.environ | {"ORBWAY_WHEEL_KERNELS": kernels}, check=True)
