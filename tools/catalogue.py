"""`make catalogue`: plays the rehearsal, and writes down each kernel that it calls and the types that it passes.

With `--check` it writes nothing, and fails if the catalogue is out of date.
"""

import difflib
import sys

from orbway.runtime.compiling import _catalogue, _supply
from tools.rehearsal import ACTS


def recorded() -> str:
    groups: dict[str, list[_catalogue.Entry]] = {name: [] for name in ACTS}
    for name, act in ACTS.items():
        with _supply.on_each_request(groups[name].append):
            act()
    # Two threads may ask for one kernel.
    return _catalogue.text_of({name: dict.fromkeys(entries) for name, entries in groups.items()})


def _lines(text: str) -> list[str]:
    """Sorted, since threads come to their kernels in any order."""
    return sorted(line.rstrip(",") for line in text.splitlines())


if __name__ == "__main__":
    old = _catalogue.FILE.read_text(encoding="utf-8")
    if sys.argv[1:] == ["--check"]:
        changes = "\n".join(difflib.unified_diff(_lines(old), _lines(recorded()), lineterm="", n=0))
        sys.exit((changes and f"{changes}\nThe catalogue is out of date. Run `make catalogue`.") or None)
    _catalogue.FILE.write_text(recorded(), encoding="utf-8")
