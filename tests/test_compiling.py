"""Compiling ahead of need: the catalogue, the workers, the kernels that a wheel carries, and pruning."""

import ast
import json
import os
import pty
import subprocess
import sys
import time
from pathlib import Path

import pytest

import orbway
from orbway.runtime.compiling import _cache, _catalogue
from tests.small_package import SmallPackage

SOURCE = Path(orbway.__file__).parent
KERNELS = """
from orbway.runtime._kernels import kernel

@kernel
def first(values):
    return values[0]

@kernel
def second(values):
    return first(values) + 1
"""
CATALOGUE = {"both": [["_kernels_of_ours:first", "int64[1C]"], ["_kernels_of_ours:second", "int64[1C]"]], "types": {}}
IMPORTS = """
import numpy, time
from orbway.runtime.compiling import _cache, _catalogue, _portable, _supply, _workers
from orbway.runtime._kernels import when_compiling
from orbway._kernels_of_ours import first, second

def call(kernel):
    with when_compiling(lambda: print("compiling")):
        print(kernel(numpy.array([4])))
"""


@pytest.fixture
def package(tmp_path):
    package = SmallPackage(tmp_path, ORBWAY_COMPILE_JOBS="2")
    package.write("_kernels_of_ours.py", KERNELS)
    package.write("runtime/compiling/catalogue.json", json.dumps(CATALOGUE))
    return package


def test_the_catalogue_is_what_the_rehearsal_records():
    pytest.importorskip("rasterio")
    result = subprocess.run(
        [sys.executable, "-m", "tools.catalogue", "--check"],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


def decorated(tree, *decorators):
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    return [node for node in functions if any(ast.unparse(each) in decorators for each in node.decorator_list)]


def test_the_catalogue_has_every_kernel():
    trees = [ast.parse(file.read_text(encoding="utf-8")) for file in SOURCE.rglob("*.py")]
    written = {node.name for tree in trees for node in decorated(tree, "kernel", "brief_kernel")}
    assert {entry.kernel.__name__ for group in _catalogue.groups() for entry in _catalogue.entries(group)} == written


def test_one_module_imports_numbas_private_parts():
    public = {"numba", "numba.extending", "llvmlite"}
    importers = {
        file.name
        for file in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in ([node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names])
        if name.startswith(("numba", "llvmlite")) and name not in public
    }
    assert importers == {"_numba.py"}


def test_another_process_compiles_what_is_needed_next(package):
    program = "call(first)\nwhile _workers.any_working(): time.sleep(0.05)\ncall(second)"
    assert package.run(IMPORTS + program) == ["compiling", "4", "5"]


def test_preparing_reports_its_progress_and_leaves_no_worker(package):
    program = """
shares = []
_supply.prepare(["both"], shares.append)
print(shares[0], shares[-1], shares == sorted(shares), len(shares) > 5, _workers.any_working())
call(first), call(second)
"""
    assert package.run(IMPORTS + program) == ["0.0", "1.0", "True", "True", "False", "4", "5"]


@pytest.mark.parametrize("hindrance", ["import sys; sys.frozen = True", "import sys; sys.executable = '/no/python'"])
def test_where_no_worker_can_start_the_program_compiles(package, hindrance):
    program = "\n_supply.prepare(['both'], lambda _: _workers.any_working() and print('worker'))\ncall(second)"
    assert package.run(IMPORTS + hindrance + program) == ["5"]


def test_a_worker_ends_with_a_program_that_is_killed(package):
    program = "import os\n_workers.enlist(1, ['both'])\nprint(_workers._own()[0].pid, flush=True)\nos._exit(0)"
    (pid,) = package.run(IMPORTS + program)
    status, deadline = Path(f"/proc/{pid}/stat"), time.monotonic() + 120
    while status.exists() and ") Z " not in status.read_text():
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert not list(package.cache.rglob("first*.kernel"))


def test_a_terminal_sees_a_bar_while_a_kernel_compiles(package):
    screen, terminal = pty.openpty()
    package.run(IMPORTS + "call(first)", stderr=terminal, ORBWAY_COMPILE_JOBS="1", TERM="xterm")
    os.close(terminal)
    assert b"Compiling both" in os.read(screen, 4096)
    os.close(screen)


def test_gathered_kernels_serve_where_they_fit_and_change_nothing_of_numbas(package, tmp_path):
    package.run(IMPORTS + "_portable.gather(_cache.SHIPPED)")
    program = """
import numba
before = numba.config.CPU_NAME, numba.config.CPU_FEATURES
call(second)
print(numba.njit(lambda: len([1, 2]))(), before == (numba.config.CPU_NAME, numba.config.CPU_FEATURES))
"""
    empty = {"ORBWAY_CACHE_DIR": str(tmp_path / "empty"), "ORBWAY_COMPILE_JOBS": "1"}
    assert package.run(IMPORTS + program, **empty) == ["5", "2", "True"]
    assert not (tmp_path / "empty").exists()
    another_numba = "import numba; numba.__version__ += '.1'\n"
    assert package.run(another_numba + IMPORTS + "call(second)", **empty) == ["compiling", "5"]
    if _cache.PORTABLE_FEATURES:
        assert package.run(IMPORTS + "call(second)", NUMBA_CPU_NAME="generic", **empty) == ["compiling", "5"]


def test_pruning_takes_only_kernels_that_are_long_unused(tmp_path, monkeypatch):
    kept = ["fast/0123456789abcdef/new.kernel", "fast/mine/notes.txt", "notes.txt"]
    stale = ["fast/0123456789abcdef/old.kernel", "checked/fedcba9876543210/routing_1a2b/old.nbc"]
    for name in kept + stale:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for path in tmp_path.rglob("*"):
        if path.name != "new.kernel":
            os.utime(path, (0, time.time() - 40 * 86_400))
    monkeypatch.setattr(_cache, "cache_folder", lambda: tmp_path / "fast" / "0123456789abcdef")
    _cache.prune.__wrapped__()
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == {tmp_path / name for name in kept}
    assert not list((tmp_path / "checked").iterdir())
