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
    return _catalogue.text_of(groups)


if __name__ == "__main__":
    old = _catalogue.FILE.read_text(encoding="utf-8")
    if sys.argv[1:] == ["--check"]:
        changes = "\n".join(difflib.unified_diff(old.splitlines(), recorded().splitlines(), lineterm="", n=0))
        sys.exit((changes and f"{changes}\nThe catalogue is out of date. Run `make catalogue`.") or None)
    _catalogue.FILE.write_text(recorded(), encoding="utf-8")
