"""The disk cache of compiled kernels, tried on a copy of the package with two small kernels of its own."""

import pytest

from tests.small_package import SmallPackage

CALLEE = """
from orbway.runtime._kernels import inline

OFFSET = {}

@inline
def offset():
    "{}"
    return OFFSET
"""
CALLER = """
from orbway.runtime._kernels import kernel
from orbway._callee import offset

@kernel
def entry(values, index):
    return values[index] + offset()
"""
PROGRAM = """
import sys, numpy
from orbway._caller import entry
from orbway.runtime._kernels import when_compiling

with when_compiling(lambda: print("compiling")):
    print(entry(numpy.zeros(4, int)[:2], int(sys.argv[1])))
"""


@pytest.fixture
def run(tmp_path):
    package = SmallPackage(tmp_path)
    package.write("_caller.py", CALLER)

    def run(offset, index=0, prelude="", docstring="An offset.", **variables):
        package.write("_callee.py", CALLEE.format(offset, docstring))
        return package.run(prelude + PROGRAM, index, **variables)

    return run


def test_a_kernel_compiles_once_and_again_when_a_callee_in_another_file_changes(run):
    assert run(1) == ["compiling", "1"]
    assert run(1) == ["1"]
    assert run(2) == ["compiling", "2"]


def test_an_edit_that_leaves_the_code_alone_compiles_nothing(run):
    assert run(2) == ["compiling", "2"]
    assert run("1 + 1\n\n\ndef unused(): pass", docstring="Other words.") == ["2"]


def test_python_without_docstrings_uses_the_same_machine_code(run):
    assert run(1) == ["compiling", "1"]
    assert run(1, PYTHONOPTIMIZE="2") == ["1"]
    assert run(2, PYTHONOPTIMIZE="2") == ["compiling", "2"]


def test_bounds_checks_are_not_skipped_by_a_cache_without_them(run):
    assert run(1, index=3) == ["compiling", "1"]
    assert "IndexError" in run(1, index=3, NUMBA_BOUNDSCHECK="1")


def test_kernels_run_where_no_cache_can_be_written(run, tmp_path):
    (tmp_path / "file").touch()
    assert run(1, ORBWAY_CACHE_DIR=str(tmp_path / "file" / "cache")) == ["compiling", "1"]
    assert not list(tmp_path.rglob("*.kernel"))


def flipped(content):
    """With one bit changed in the machine code, which still unpickles."""
    at = max(content.find(b"ELF"), 0) + 100
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def test_a_damaged_file_is_compiled_again_and_replaced(run, tmp_path):
    assert run(1) == ["compiling", "1"]
    for damage in (lambda _: b"", lambda content: content[:999], flipped):
        (file,) = tmp_path.rglob("*.kernel")
        file.write_bytes(damage(file.read_bytes()))
        assert run(1) == ["compiling", "1"]
    assert run(1) == ["1"]


def test_kernels_run_uncached_on_a_full_disk(run, tmp_path):
    pytest.importorskip("resource")
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    assert run(1, prelude=full) == ["compiling", "1"]
    assert not [file for file in tmp_path.rglob("entry-*") if file.stat().st_size]
    assert run(1) == ["compiling", "1"]


def test_each_kind_of_cpu_has_a_folder_of_its_own(run, tmp_path):
    assert run(1) == run(1, NUMBA_CPU_NAME="generic") == ["compiling", "1"]
    assert len({file.parent for file in tmp_path.rglob("*.kernel")}) == 2


CTRL_C_WHILE_COMPILING = """
import signal, numpy
from orbway._caller import entry
from orbway.runtime._interrupts import uninterrupted
from orbway.runtime._kernels import when_compiling

for call in (entry, uninterrupted(entry)):
    try:
        with when_compiling(lambda: signal.raise_signal(signal.SIGINT)):
            call(numpy.zeros(4, int), 0)
    except KeyboardInterrupt:
        print("compiled" if entry.signatures else "abandoned")
"""


def test_ctrl_c_ends_compiling_unless_that_would_tear_an_edit(run):
    assert run(1, prelude=CTRL_C_WHILE_COMPILING) == ["abandoned", "compiled", "1"]
