"""The disk cache of compiled kernels, tried on a copy of the package with two small kernels of its own."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import orbway
from orbway import _kernels

CALLEE = """
from orbway._kernels import inline

@inline
def offset():
    return {}
"""
CALLER = """
from orbway._kernels import kernel
from orbway._callee import offset

@kernel
def entry(values, index):
    return values[index] + offset()
"""
PROGRAM = """
import sys, numpy
from orbway._caller import entry
from orbway._kernels import when_compiling

with when_compiling(lambda: print("compiling")):
    print(entry(numpy.zeros(4, int)[:2], int(sys.argv[1])))
"""


@pytest.fixture
def run(tmp_path):
    package = tmp_path / "orbway"
    package.mkdir()
    shutil.copy(Path(orbway.__file__).with_name("_kernels.py"), package)
    (package / "__init__.py").touch()
    (package / "_caller.py").write_text(CALLER)

    def run(offset, index=0, **variables):
        (package / "_callee.py").write_text(CALLEE.format(offset))
        settings = {"ORBWAY_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_BOUNDSCHECK": "0", **variables}
        command = [sys.executable, "-B", "-c", PROGRAM, str(index)]
        result = subprocess.run(command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True)
        return result.stdout.split() if result.returncode == 0 else result.stderr

    return run


def test_a_kernel_compiles_once_and_again_when_a_callee_in_another_file_changes(run):
    assert run(1) == ["compiling", "1"]
    assert run(1) == ["1"]
    assert run(2) == ["compiling", "2"]


def test_the_cache_key_follows_every_import_that_python_sees():
    root = Path(orbway.__file__).parent
    for path in root.rglob("_[a-z]*.py"):
        module = ".".join(path.relative_to(root.parent).with_suffix("").parts)
        imports = [node for node in ast.parse(path.read_text("utf-8")).body if isinstance(node, ast.ImportFrom)]
        names = {
            name for node in imports for part in node.names for name in (node.module, f"{node.module}.{part.name}")
        }
        assert {name for name in names if _kernels._source(name)} <= set(_kernels._imports(module)), module


def test_bounds_checks_are_not_skipped_by_a_cache_without_them(run):
    assert run(1, index=3) == ["compiling", "1"]
    assert "IndexError" in run(1, index=3, NUMBA_BOUNDSCHECK="1")


def test_kernels_run_where_no_cache_can_be_written(run, tmp_path):
    (tmp_path / "file").touch()
    assert run(1, ORBWAY_CACHE_DIR=str(tmp_path / "file" / "cache")) == ["compiling", "1"]
    assert not list(tmp_path.rglob("*.nbi"))
