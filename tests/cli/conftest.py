import json
from typing import NamedTuple

import pytest

from orbway.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def error(self):
        """The one line with which bad input is refused."""
        (line,) = (line for line in self.err.splitlines() if not line.startswith("Compiling"))
        assert (self.status, self.out) == (2, "")
        return line


@pytest.fixture
def orbway(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder. Text is split at spaces, and paths are kept whole."""
    monkeypatch.chdir(tmp_path)

    def run(*parts):
        words = [word for part in parts for word in (part.split() if isinstance(part, str) else [str(part)])]
        return Result(main(words), *capsys.readouterr())

    return run


@pytest.fixture
def yard(tmp_path):
    """yard.txt: mud on the way from the gate to the well, and a walled-off strip."""
    (tmp_path / "yard.txt").write_text("G = place gate\nW = place well\nGmmW#.\n....#.\n")
    return "yard.txt"
